//! Any bytes, as a SPIR-V module: the driver's check and the translator must both return.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(summary) = sorrel_protocol::il::Summary::read(bytes) else { return };
    let set = |id| Some((id, vec![0x81; summary.constant_size(id).filter(|&size| size <= 16)?]));
    let constants: Vec<_> = (0..4).filter_map(set).collect();
    if let Err(error) = sorrel_spirv::translate(bytes, &constants) {
        assert!(error.to_string().starts_with("SPIR-V"));
    }
});
