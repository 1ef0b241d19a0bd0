//! Converts narrow integers to `float` on the main arithmetic units, which are eight times as many
//! as those that convert.
//!
//! The floats around 1.5 × 2²³ are one apart. So adding a small integer to that number's bits adds
//! it to its value, and subtracting the number again leaves the integer, exactly.

use super::approximate::{each_lane, is_single};
use crate::llvm::{Builder, Module, Opcode, Value};

const BIAS: f32 = (3 << 22) as f32;

/// Comes after optimisation, which would turn this back.
pub fn avoid_converters(module: Module) {
    for conversion in module.definitions().flat_map(Value::instructions).collect::<Vec<_>>() {
        let signed = conversion.is(Opcode::LLVMSIToFP);
        let fits = (signed || conversion.is(Opcode::LLVMUIToFP))
            && is_single(conversion.ty())
            && is_narrow(conversion.operand(0), signed);
        if fits {
            let (builder, context) = (Builder::before(conversion), module.context());
            let (word, single) = (context.int(32), context.float(32));
            conversion.replace(each_lane(
                &builder,
                conversion.ty(),
                &[conversion.operand(0)],
                |x| {
                    let bits = builder
                        .add(builder.resize(x[0], word, signed), context.i32(BIAS.to_bits()));
                    builder.binary(
                        Opcode::LLVMFSub,
                        builder.bitcast(bits, single),
                        single.real(BIAS.into()),
                    )
                },
            ));
        }
    }
}

/// Whether the integer plainly has no more than 16 bits that matter.
fn is_narrow(value: Value, signed: bool) -> bool {
    let bits = u64::from(value.ty().scalar().bits());
    let constant = || value.operand(1).as_u64();
    let leaves_few = || constant().is_some_and(|shift| shift + 16 >= bits);
    match value.opcode() {
        _ if bits <= 16 => bits > 1,
        Some(Opcode::LLVMAnd) => constant().is_some_and(|mask| mask <= 0xffff),
        Some(Opcode::LLVMLShr) => leaves_few(),
        Some(Opcode::LLVMAShr) => signed && leaves_few(),
        _ => false,
    }
}
