//! Calls: to the module's functions, to OpenCL C's built-ins and to LLVM's intrinsics.

use super::{Body, Handled, emit};
use crate::error::{Result, ensure, error};
use crate::mangle::{CType, mangle};
use crate::parse::Instruction;
use crate::types::{INT, Type};
use crate::value::{Value, list, quoted};
use rspirv::spirv::Op;

/// An argument of a built-in, with the OpenCL C type that picks the overload.
#[derive(Clone)]
pub struct Argument(CType, Value);

pub fn number(value: &Value, signed: bool) -> Result<Argument> {
    Ok(Argument(CType::of(&value.ty, signed)?, value.clone()))
}

/// Also for values that have no sign to choose: floating-point numbers and handles.
pub fn signed(value: &Value) -> Result<Argument> {
    number(value, true)
}

pub fn unsigned(value: &Value) -> Result<Argument> {
    number(value, false)
}

pub fn enumeration(name: &str, number: u32) -> Argument {
    Argument(CType::Named(name.to_owned()), Value::int(number))
}

pub fn pointer(value: &Value, target: &Type) -> Result<Argument> {
    Ok(Argument(CType::of(target, true)?.pointer(value.ty.space()?, false), value.clone()))
}

pub fn const_pointer(value: &Value, target: &Type) -> Result<Argument> {
    Ok(Argument(CType::of(target, true)?.pointer(value.ty.space()?, true), value.clone()))
}

impl Body<'_, '_> {
    pub(super) fn function_call(&mut self, instruction: &Instruction, _: &Type) -> Handled {
        if instruction.op != Op::FunctionCall {
            return Ok(None);
        }
        let id = instruction.word(0)?;
        let function = self
            .module
            .functions
            .get(&id)
            .cloned()
            .ok_or_else(|| error!("%{id} is not a function"))?;
        let (given, needed) = (instruction.rest(1), function.parameters.len());
        ensure!(
            given.len() == needed,
            "it passes {} arguments to a function of {needed}",
            given.len()
        );
        if function.is_intrinsic {
            let arguments = self.all(given)?;
            self.module.charge(function.name.len())?;
            return self.imported_intrinsic(&function.name, &function.result, &arguments).map(Some);
        }
        let mut arguments = Vec::new();
        for (&argument, parameter) in given.iter().zip(&function.parameters) {
            arguments.push(parameter.with(&self.value(argument)?.expect(&parameter.ty)?.text));
        }
        let (result, attributes, symbol, arguments) =
            (&function.result, function.result_attributes, &function.symbol, list(arguments));
        self.module.charge(symbol.len() + arguments.len())?;
        Ok(Some(emit!(self, result, "call spir_func {attributes}{result} {symbol}({arguments})")))
    }

    /// Calls one of OpenCL C's overloaded functions.
    pub(super) fn built_in(&mut self, name: &str, result: &Type, arguments: &[Argument]) -> Value {
        let mut symbol = mangle(name, arguments.iter().map(|argument| &argument.0));
        if self.module.symbols.contains(&format!("@{}", quoted(&symbol))) {
            symbol += crate::BUILT_IN_SUFFIX;
        }
        let values: Vec<&Value> = arguments.iter().map(|argument| &argument.1).collect();
        self.external(&symbol, result, &values)
    }

    /// Calls a built-in whose `int` result is a truth value.
    pub(super) fn built_in_test(&mut self, name: &str, arguments: &[Argument]) -> Value {
        let result = self.built_in(name, &INT, arguments);
        self.compare("icmp ne", &result, &Value::int(0))
    }

    /// Calls a function of the built-in library by its symbol.
    pub(super) fn external(&mut self, name: &str, result: &Type, arguments: &[&Value]) -> Value {
        let symbol = format!("@{}", quoted(name));
        self.module.imports.entry(symbol.clone()).or_insert_with(|| {
            format!(
                "declare spir_func {result} {symbol}({}) #0\n",
                list(arguments.iter().map(|each| &each.ty))
            )
        });
        emit!(self, result, "call spir_func {result} {symbol}({})", list(arguments))
    }

    /// Calls an intrinsic that is overloaded on its first argument, and returns that type. LLVM's
    /// parser declares intrinsics by itself.
    pub(super) fn intrinsic(&mut self, name: &str, arguments: &[&Value]) -> Value {
        let ty = &arguments[0].ty;
        emit!(self, ty, "call {ty} @llvm.{name}.{}({})", ty.suffix(), list(arguments))
    }
}
