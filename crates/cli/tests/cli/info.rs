use crate::machine::Machine;

#[test]
fn driver_that_crashes_or_hangs_costs_one_row() {
    let machine = Machine::new().drivers(&[
        "crash_on_list",
        "hang_on_list",
        "no_device",
        "sound",
        "wild_name",
    ]);
    machine.ask(&["info", "--timeout=2"]).snapshot("info_drivers");
}

#[test]
fn all_gives_every_property() {
    Machine::new().drivers(&["failed_query"]).ask(&["info", "--all"]).snapshot("info_all");
}

#[test]
fn json_has_typed_values_and_errors() {
    let info = Machine::new().drivers(&["crash_on_load", "sound"]).ask(&["info", "--json"]).json();
    let error = "fails while being loaded: SIGSEGV, inside /lib/libcrash_on_load.so";
    assert_eq!(info["drivers"][0]["error"], error);
    let device = &info["drivers"][1]["platforms"][0]["devices"][0]["properties"];
    assert_eq!(device["CL_DEVICE_GLOBAL_MEM_SIZE"], 8u64 << 30);
    assert_eq!(device["CL_DEVICE_TYPE"], serde_json::json!(["GPU"]));
    assert_eq!(device["CL_DEVICE_IMAGE_SUPPORT"], true);
}
