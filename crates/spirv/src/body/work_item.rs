//! Built-in variables. A function that uses one gets a private copy, filled from OpenCL C's
//! work-item functions. That serves loads, casts and access chains alike, and LLVM removes the copy.

use super::Body;
use super::calls::unsigned;
use crate::error::{Result, bail, ensure};
use crate::types::{INT, LONG, Type};
use crate::value::Value;
use rspirv::spirv::BuiltIn;

enum Source {
    /// A function of the dimension.
    PerDimension(&'static str),
    Whole(&'static str, Type),
}

fn source(number: u32) -> Result<Source> {
    use Source::{PerDimension, Whole};
    let Some(built_in) = BuiltIn::from_u32(number) else {
        bail!("the built-in variable {number} is unknown");
    };
    Ok(match built_in {
        BuiltIn::GlobalInvocationId => PerDimension("get_global_id"),
        BuiltIn::LocalInvocationId => PerDimension("get_local_id"),
        BuiltIn::WorkgroupId => PerDimension("get_group_id"),
        BuiltIn::GlobalSize => PerDimension("get_global_size"),
        BuiltIn::GlobalOffset => PerDimension("get_global_offset"),
        BuiltIn::WorkgroupSize => PerDimension("get_local_size"),
        BuiltIn::EnqueuedWorkgroupSize => PerDimension("get_enqueued_local_size"),
        BuiltIn::NumWorkgroups => PerDimension("get_num_groups"),
        BuiltIn::GlobalLinearId => Whole("get_global_linear_id", LONG),
        BuiltIn::LocalInvocationIndex => Whole("get_local_linear_id", LONG),
        BuiltIn::WorkDim => Whole("get_work_dim", INT),
        BuiltIn::SubgroupSize => Whole("get_sub_group_size", INT),
        BuiltIn::SubgroupMaxSize => Whole("get_max_sub_group_size", INT),
        BuiltIn::NumSubgroups => Whole("get_num_sub_groups", INT),
        BuiltIn::NumEnqueuedSubgroups => Whole("get_enqueued_num_sub_groups", INT),
        BuiltIn::SubgroupId => Whole("get_sub_group_id", INT),
        BuiltIn::SubgroupLocalInvocationId => Whole("get_sub_group_local_id", INT),
        BuiltIn::SubgroupEqMask => Whole("get_sub_group_eq_mask", INT.times(4)),
        BuiltIn::SubgroupGeMask => Whole("get_sub_group_ge_mask", INT.times(4)),
        BuiltIn::SubgroupGtMask => Whole("get_sub_group_gt_mask", INT.times(4)),
        BuiltIn::SubgroupLeMask => Whole("get_sub_group_le_mask", INT.times(4)),
        BuiltIn::SubgroupLtMask => Whole("get_sub_group_lt_mask", INT.times(4)),
        _ => bail!("OpenCL does not have the built-in variable {built_in:?}"),
    })
}

impl Body<'_, '_> {
    /// The variable's address. It has the type `pointer`, and the variable has the type `ty`.
    pub(super) fn built_in_variable(
        &mut self,
        number: u32,
        pointer: &Type,
        ty: &Type,
    ) -> Result<Value> {
        ensure!(ty.is_integer(), "a built-in variable cannot have the type {ty}");
        let value = match source(number)? {
            Source::Whole(name, result) => self.built_in(name, &result, &[]),
            Source::PerDimension(name) => {
                let lanes = (0..ty.lanes()).map(|dimension| {
                    Ok(self.built_in(name, &LONG, &[unsigned(&Value::int(dimension))?]))
                });
                let lanes = lanes.collect::<Result<Vec<_>>>()?;
                self.vector(&lanes)
            }
        };
        let value = self.resize(&value, ty, false)?;
        let address = self.allocate("built_in", ty, ty.alignment());
        self.statement(format_args!("store {value}, {address}"));
        Ok(Value { ty: pointer.clone(), ..self.in_space(&address, pointer.space()?)? })
    }
}
