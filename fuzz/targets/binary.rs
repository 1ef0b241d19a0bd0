//! Any bytes, as the sections of a program binary. The checksum is made to fit, or no input would
//! get past it. What is read must survive being written again.
#![no_main]

use sorrel_protocol::target::Target;
use sorrel_toolchain::binary::Binary;

libfuzzer_sys::fuzz_target!(|sections: &[u8]| {
    let target = Target::cuda(90, String::new());
    assert!(Binary::decode(sections, &target).is_err());
    let mut bytes = [b"SORRELCL\x01\0\0\0", sections].concat();
    bytes.extend(*blake3::hash(&bytes).as_bytes());
    if let Ok(binary) = Binary::decode(&bytes, &target) {
        let again = Binary::decode(&binary.encode(&target), &target).expect("its own output");
        assert_eq!((again.kind, again.module.bitcode), (binary.kind, binary.module.bitcode));
    }
});
