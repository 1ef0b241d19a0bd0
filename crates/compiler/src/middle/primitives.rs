//! The functions of the library's `primitives.h`, and what LLVM may assume of them.

use crate::llvm::{AttributeOwner, Builder, Module, Value, space};
use sorrel_protocol::abi::ImageDescriptor;

/// Declares an enum of functions that have no body, each with its symbol.
macro_rules! symbols {
    ($(#[$note:meta])* $name:ident { $($variant:ident = $symbol:literal,)* }) => {
        $(#[$note])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name { $($variant,)* }

        impl $name {
            pub fn of(function: Value) -> Option<Self> {
                if !function.is_declaration() || function.is_intrinsic() {
                    return None;
                }
                match function.name().as_str() {
                    $($symbol => Some(Self::$variant),)*
                    _ => None,
                }
            }

            #[allow(dead_code, reason = "not every list is looked up in this direction")]
            pub fn symbol(self) -> &'static str {
                match self { $(Self::$variant => $symbol,)* }
            }
        }
    };
}
pub(crate) use symbols;

symbols!(
    /// What the library asks of a code generator. Each generator matches on all of these, so one that
    /// it lacks is a compile error. `CollectiveMemory` and `ImageField` are gone before it starts.
    Primitive {
    WorkDim = "__sorrel_work_dim",
    GlobalId = "__sorrel_global_id",
    LocalId = "__sorrel_local_id",
    GroupId = "__sorrel_group_id",
    GlobalSize = "__sorrel_global_size",
    GlobalOffset = "__sorrel_global_offset",
    LocalSize = "__sorrel_local_size",
    EnqueuedLocalSize = "__sorrel_enqueued_local_size",
    GroupCount = "__sorrel_group_count",
    Barrier = "__sorrel_barrier",
    MaxSubGroupSize = "__sorrel_max_sub_group_size",
    SubGroupId = "__sorrel_sub_group_id",
    SubGroupLocalId = "__sorrel_sub_group_local_id",
    SubGroupBarrier = "__sorrel_sub_group_barrier",
    Ballot = "__sorrel_ballot",
    ShuffleI32 = "__sorrel_shuffle_i32",
    ShuffleI64 = "__sorrel_shuffle_i64",
    FoldI32 = "__sorrel_fold_i32",
    FoldI64 = "__sorrel_fold_i64",
    FoldF32 = "__sorrel_fold_f32",
    FoldF64 = "__sorrel_fold_f64",
    CollectiveMemory = "__sorrel_collective_memory",
    IsLocal = "__sorrel_is_local",
    IsPrivate = "__sorrel_is_private",
    PrintfBuffer = "__sorrel_printf_buffer",
    ImageField = "__sorrel_image_field",
    TextureFetch = "__sorrel_texture_fetch",
    TextureFilter = "__sorrel_texture_filter",
    EstimateRecip = "__sorrel_estimate_recip",
    EstimateRsqrt = "__sorrel_estimate_rsqrt",
    SpecialExp2 = "__sorrel_special_exp2",
    SpecialSin = "__sorrel_special_sin",
    SpecialCos = "__sorrel_special_cos",
});

symbols!(
    /// What the library asks about the target and the options. Each becomes a constant.
    Fact {
    HasFmaF16 = "__sorrel_has_fma_f16",
    HasFmaF32 = "__sorrel_has_fma_f32",
    HasFmaF64 = "__sorrel_has_fma_f64",
    HasDenormalsF32 = "__sorrel_has_denormals_f32",
    HasDenormalsF64 = "__sorrel_has_denormals_f64",
    HasGroupOnOneThread = "__sorrel_has_group_on_one_thread",
    HasSlowOrderedAtomics = "__sorrel_has_slow_ordered_atomics",
    HasSlowDivision = "__sorrel_has_slow_division",
    HasSlowIntToFloat = "__sorrel_has_slow_int_to_float",
    HasNativeMinMax = "__sorrel_has_native_min_max",
    HasWideMultiply = "__sorrel_has_wide_multiply",
    HasSpecialFunctions = "__sorrel_has_special_functions",
    HasTextureUnits = "__sorrel_has_texture_units",
    RelaxedMath = "__sorrel_relaxed_math",
    KnowsImageFormats = "__sorrel_knows_image_formats",
    MeetsUnusualImages = "__sorrel_meets_unusual_images",
});

impl Primitive {
    /// The primitive that an instruction calls.
    pub fn called_by(call: Value) -> Option<Self> {
        Self::of(call.callee()?)
    }

    pub fn calls(self, module: Module) -> Vec<Value> {
        calls(module, self.symbol())
    }

    pub fn is_sub_group_operation(self) -> bool {
        matches!(
            self,
            Self::SubGroupBarrier
                | Self::Ballot
                | Self::ShuffleI32
                | Self::ShuffleI64
                | Self::FoldI32
                | Self::FoldI64
                | Self::FoldF32
                | Self::FoldF64
        )
    }

    pub fn is_estimate(self) -> bool {
        matches!(self, Self::EstimateRecip | Self::EstimateRsqrt)
    }
}

pub fn is_primitive(function: Value) -> bool {
    Primitive::of(function).is_some()
        || Fact::of(function).is_some()
        || generator_operation(function).is_some()
}

/// Marks a declaration as a pure operation that one code generator has, and holds its number.
const GENERATOR_OPERATION: &str = "sorrel-operation";

/// Calls the code generator's own operation `number`, whose result has its first operand's type.
pub fn call_generator_operation(builder: &Builder, number: u16, operands: &[Value]) -> Value {
    let call =
        builder.call_named(&format!("sorrel.operation.{number}"), operands[0].ty(), operands);
    let function = call.callee().expect("the call is direct");
    function.set_property(GENERATOR_OPERATION, &number.to_string());
    function.add_attribute_value(AttributeOwner::Function, "memory", 0);
    for attribute in ["nounwind", "willreturn", "speculatable"] {
        function.add_attribute(AttributeOwner::Function, attribute);
    }
    call
}

pub fn generator_operation(function: Value) -> Option<u16> {
    function.property(GENERATOR_OPERATION).filter(|_| function.is_declaration())?.parse().ok()
}

pub fn is_sub_group_operation(function: Value) -> bool {
    Primitive::of(function).is_some_and(Primitive::is_sub_group_operation)
}

pub fn is_convergent(function: Value) -> bool {
    Primitive::of(function)
        .is_some_and(|it| it.is_sub_group_operation() || it == Primitive::Barrier)
}

/// The calls of the undefined function with this full name.
pub fn calls(module: Module, symbol: &str) -> Vec<Value> {
    module.function(symbol).filter(|it| it.is_declaration()).map(Value::calls).unwrap_or_default()
}

/// The calls of primitives in one function.
pub fn calls_in(function: Value) -> Vec<(Value, Primitive)> {
    function.instructions().filter_map(|call| Some((call, Primitive::called_by(call)?))).collect()
}

/// Gives each primitive's declaration its attributes.
pub fn describe(module: Module, max_group_size: u64) {
    // Two bits for each kind of memory. These say that it reads and writes only what no code can name.
    const INACCESSIBLE_MEMORY: u64 = 0b11 << 2;
    const READS_ANY_MEMORY: u64 = 0b01_01_01_01;
    for function in module.functions() {
        let Some(primitive) = Primitive::of(function) else { continue };
        for attribute in ["nounwind", "willreturn", "nofree"] {
            function.add_attribute(AttributeOwner::Function, attribute);
        }
        if is_convergent(function) {
            function.add_attribute(AttributeOwner::Function, "convergent");
            function.add_attribute(AttributeOwner::Function, "nomerge");
            if !matches!(primitive, Primitive::Barrier | Primitive::SubGroupBarrier) {
                function.add_attribute_value(
                    AttributeOwner::Function,
                    "memory",
                    INACCESSIBLE_MEMORY,
                );
            }
            continue;
        }
        function.remove_attribute(AttributeOwner::Function, "convergent");
        if matches!(primitive, Primitive::TextureFetch | Primitive::TextureFilter) {
            // Programs pass one image as both source and target, so a read stays before a write.
            function.add_attribute_value(AttributeOwner::Function, "memory", READS_ANY_MEMORY);
            continue;
        }
        function.add_attribute_value(AttributeOwner::Function, "memory", 0);
        function.add_attribute(AttributeOwner::Function, "speculatable");
        let (start, end) = match primitive {
            Primitive::WorkDim => (1, 4),
            Primitive::LocalId | Primitive::SubGroupId => (0, max_group_size),
            Primitive::LocalSize | Primitive::EnqueuedLocalSize => (1, max_group_size + 1),
            Primitive::SubGroupLocalId => (0, 64),
            Primitive::MaxSubGroupSize => (1, 65),
            _ => continue,
        };
        function.set_return_range(function.value_type().return_type().bits(), start, end);
    }
}

/// Runs after the clean-up, which can hoist and merge these more freely as calls than as loads.
pub fn load_image_fields(module: Module) {
    const LAST_IMAGE_FIELD: u64 = (size_of::<ImageDescriptor>() - size_of::<u64>()) as u64;
    let context = module.context();
    for call in Primitive::ImageField.calls(module) {
        let builder = Builder::before(call);
        let descriptor = builder.coerce(call.operand(0), context.pointer(space::GLOBAL));
        let bytes = if call.operand(2).as_u64() == Some(8) { 8 } else { 4 };
        let (word, mut offset) = (context.int(32), call.operand(1));
        // A call for a mipmap level may have been hoisted above the test that keeps it in range.
        if offset.as_u64().is_none_or(|it| it > LAST_IMAGE_FIELD) {
            let last = word.constant(LAST_IMAGE_FIELD);
            offset = builder.intrinsic("llvm.umin", &[word], &[builder.freeze(offset), last]);
            offset = builder.and(offset, context.i32(!(bytes - 1)));
        }
        let address = builder.offset(descriptor, builder.coerce(offset, context.int(64)));
        call.replace(
            builder
                .coerce(builder.load_invariant(context.int(bytes * 8), address, bytes), call.ty()),
        );
    }
}
