//! Names the processor, which describes itself only by the numbers in its register `MIDR_EL1`.

use sorrel_sys::machine;

const ARM: u64 = 0x41;

const MAKERS: [(u64, &str); 10] = [
    (ARM, "Arm"),
    (0x42, "Broadcom"),
    (0x43, "Cavium"),
    (0x46, "Fujitsu"),
    (0x48, "HiSilicon"),
    (0x4e, "NVIDIA"),
    (0x51, "Qualcomm"),
    (0x61, "Apple"),
    (0x6d, "Microsoft"),
    (0xc0, "Ampere"),
];

const ARM_CORES: [(u64, &str); 12] = [
    (0xd03, "Cortex-A53"),
    (0xd05, "Cortex-A55"),
    (0xd07, "Cortex-A57"),
    (0xd08, "Cortex-A72"),
    (0xd0b, "Cortex-A76"),
    (0xd0c, "Neoverse N1"),
    (0xd40, "Neoverse V1"),
    (0xd41, "Cortex-A78"),
    (0xd49, "Neoverse N2"),
    (0xd4f, "Neoverse V2"),
    (0xd84, "Neoverse V3"),
    (0xd8e, "Neoverse N3"),
];

pub fn processor_name() -> String {
    machine::first_core_identity().map_or("AArch64 processor".into(), name_of)
}

/// The architecture's owner. From the name of a maker such as NVIDIA, programs would expect its GPU.
pub fn vendor_name() -> String {
    "ARM".into()
}

fn name_of(identity: u64) -> String {
    let (maker, part) = (identity >> 24 & 0xff, identity >> 4 & 0xfff);
    let find = |names: &[(u64, &'static str)], key| Some(names.iter().find(|it| it.0 == key)?.1);
    match (find(&MAKERS, maker), find(&ARM_CORES, part).filter(|_| maker == ARM)) {
        (Some(maker), Some(core)) => format!("{maker} {core}"),
        (Some(maker), None) => format!("{maker} AArch64 processor (part {part:#x})"),
        (None, _) => format!("AArch64 processor (maker {maker:#x}, part {part:#x})"),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_core_that_is_not_listed_is_named_by_its_numbers() {
        let names = [
            "Arm Neoverse N1",
            "Apple AArch64 processor (part 0x22)",
            "AArch64 processor (maker 0x7, part 0xd0c)",
        ];
        assert_eq!([0x413f_d0c1, 0x611f_0221, 0x070f_d0c0].map(super::name_of), names);
    }
}
