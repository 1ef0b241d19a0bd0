//! Samplers.

use crate::abi::{Handle, Info, Properties};
use opencl_sys as cl;
use sorrel_runtime::sampler::{Addressing, Filter, Sampling};
use sorrel_runtime::{Context, ErrorKind, Result, Sampler, ensure, error};

const FLAGS: [(u32, bool); 2] = [(0, false), (1, true)];
const FILTERS: [(u32, Filter); 2] =
    [(cl::CL_FILTER_NEAREST, Filter::Nearest), (cl::CL_FILTER_LINEAR, Filter::Linear)];
const ADDRESSING: [(u32, Addressing); 5] = [
    (cl::CL_ADDRESS_NONE, Addressing::None),
    (cl::CL_ADDRESS_CLAMP_TO_EDGE, Addressing::ClampToEdge),
    (cl::CL_ADDRESS_CLAMP, Addressing::Clamp),
    (cl::CL_ADDRESS_REPEAT, Addressing::Repeat),
    (cl::CL_ADDRESS_MIRRORED_REPEAT, Addressing::MirroredRepeat),
];

fn decode<T: Copy>(table: &[(u32, T)], code: u64, what: &str) -> Result<T> {
    let entry = table.iter().find(|entry| u64::from(entry.0) == code);
    entry.map(|entry| entry.1).ok_or_else(|| error!(InvalidValue, "{code:#X} is not {what}"))
}

fn encode<T: PartialEq>(table: &[(u32, T)], value: T) -> u32 {
    table.iter().find(|entry| entry.1 == value).map_or(0, |entry| entry.0)
}

/// The properties of mipmaps, where none is given.
const MIPMAP_DEFAULTS: [u32; 3] = [cl::CL_FILTER_NEAREST, 0, f32::MAX.to_bits()];

/// A property holds a `cl_float` as its bits. Those of a denormal are a whole number that C has
/// converted, which is what a plain initialiser gives.
fn level_of_detail(value: u64) -> Result<f32> {
    let level = f32::from_bits(value as u32);
    ensure!(!level.is_nan(), InvalidValue, "the bits {value:#X} of a level of detail are NaN");
    Ok(if level.is_subnormal() && level.is_sign_positive() { value as u32 as f32 } else { level })
}

fn create(
    context: Handle<Context>,
    [normalised, addressing, filter, mip_filter, lowest, highest]: [u64; 6],
    given: Vec<u64>,
) -> Result<Handle<Sampler>> {
    let context = context.get()?;
    let sampling = Sampling {
        normalised: decode(&FLAGS, normalised, "CL_TRUE or CL_FALSE")?,
        addressing: decode(&ADDRESSING, addressing, "an addressing mode")?,
        filter: decode(&FILTERS, filter, "a filter mode")?,
        mip_filter: decode(&FILTERS, mip_filter, "a filter mode")?,
        detail: [level_of_detail(lowest)?, level_of_detail(highest)?],
    };
    Sampler::new(&context, sampling, given).map(Handle::publish)
}

entry_points!(
    fn clCreateSampler(
        context: Handle<Context>,
        normalised: u32,
        addressing: u32,
        filter: u32,
    ) -> Result<Handle<Sampler>> {
        let [mip_filter, lowest, highest] = MIPMAP_DEFAULTS;
        create(
            context,
            [normalised, addressing, filter, mip_filter, lowest, highest].map(u64::from),
            Vec::new(),
        )
    }

    fn clCreateSamplerWithProperties(
        context: Handle<Context>,
        properties: Properties,
    ) -> Result<Handle<Sampler>> {
        context.get()?;
        let names = [
            cl::CL_SAMPLER_NORMALIZED_COORDS,
            cl::CL_SAMPLER_ADDRESSING_MODE,
            cl::CL_SAMPLER_FILTER_MODE,
            cl::CL_SAMPLER_MIP_FILTER_MODE,
            cl::CL_SAMPLER_LOD_MIN,
            cl::CL_SAMPLER_LOD_MAX,
        ];
        let (given, values) = properties.parse(names.map(u64::from), ErrorKind::InvalidValue)?;
        let defaults = [[1, cl::CL_ADDRESS_CLAMP, cl::CL_FILTER_NEAREST], MIPMAP_DEFAULTS].concat();
        create(
            context,
            std::array::from_fn(|index| values[index].unwrap_or(defaults[index].into())),
            given,
        )
    }

    fn clRetainSampler(sampler: Handle<Sampler>) -> Status {
        sampler.retain()
    }

    fn clReleaseSampler(sampler: Handle<Sampler>) -> Status {
        sampler.release()
    }

    fn clGetSamplerInfo(handle: Handle<Sampler>, name: u32, info: Info) -> Status {
        let sampler = handle.get()?;
        match name {
            cl::CL_SAMPLER_REFERENCE_COUNT => info.uint(handle.references()?),
            cl::CL_SAMPLER_CONTEXT => info.handle(&*sampler.context),
            cl::CL_SAMPLER_NORMALIZED_COORDS => info.flag(sampler.sampling.normalised),
            cl::CL_SAMPLER_ADDRESSING_MODE => {
                info.uint(encode(&ADDRESSING, sampler.sampling.addressing))
            }
            cl::CL_SAMPLER_FILTER_MODE => info.uint(encode(&FILTERS, sampler.sampling.filter)),
            cl::CL_SAMPLER_MIP_FILTER_MODE => {
                info.uint(encode(&FILTERS, sampler.sampling.mip_filter))
            }
            cl::CL_SAMPLER_LOD_MIN => info.list(&sampler.sampling.detail[..1]),
            cl::CL_SAMPLER_LOD_MAX => info.list(&sampler.sampling.detail[1..]),
            cl::CL_SAMPLER_PROPERTIES => info.list(&sampler.given_properties),
            _ => info.unknown(name),
        }
    }
);
