//! Tests of the Vulkan device. They have a harness of their own, which can report them as skipped.
//!
//! Those in `device` run on the Vulkan device that the environment selects, real or not. The others
//! start the drivers that `./dev test vulkan` installs.

#[macro_use]
#[allow(dead_code, unused_imports, unused_macros)]
#[path = "../api/support.rs"]
mod support;

mod device;
mod drivers;
mod radv;

use libtest_mimic::{Arguments, Trial};
use sorrel_tests::Child;
use std::env;
use std::path::PathBuf;

const CHECKOUT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

macro_rules! named {
    ($module:ident: $($test:ident,)*) => {
        vec![$((concat!(stringify!($module), "::", stringify!($test)), $module::$test as fn())),*]
    };
}

fn main() {
    let on_device = named![device:
        random_transfers_agree_with_a_model,
        large_copies_of_odd_sizes_arrive_whole,
        large_copies_between_buffers_move_only_their_bytes,
        a_mapped_pointer_serves_as_the_source_of_a_write,
        new_memory_is_zero_though_it_was_used_before,
        more_buffers_than_a_driver_has_allocations_keep_their_values,
        queues_that_wait_for_each_other_take_turns,
        a_buffer_follows_its_kernels_between_the_devices,
        a_sliced_launch_runs_each_work_item_once,
        arguments_beyond_the_push_constants_arrive,
        assembly_without_text_passes_its_values_on,
        a_work_item_that_traps_says_so_and_ends_alone,
        profiled_commands_follow_each_other_in_time,
        a_forked_child_is_told_why_it_has_no_gpu,
        an_exit_handler_can_finish_queued_work,
    ];
    let on_conda = named![drivers:
        the_validation_layer_stops_a_faulty_program,
        a_software_device_is_listed_only_on_request,
        listing_loads_no_driver_and_is_cached,
        a_crashing_driver_leaves_the_others_listed,
        a_missing_driver_leaves_the_cpu_listed,
        an_unknown_kernel_starts_with_a_small_slice,
        a_long_fill_or_copy_is_cut_for_the_watchdog,
        a_lost_device_fails_its_commands_with_a_sentence,
        a_reset_that_no_wait_reports_fails_the_command_that_it_ended,
        running_out_of_memory_is_survived,
        mapped_buffers_leave_room_for_staging,
    ];
    let on_debian = named![radv:
        the_probe_tells_the_two_lavapipes_apart,
        a_card_comes_after_the_cpu_with_its_true_values,
        every_kernel_compiles_for_every_card_and_no_benchmark_spills,
        a_tower_of_field_extensions_compiles_within_its_budget,
        private_arrays_fit_the_hardware_or_are_refused,
        a_loop_that_waits_with_relaxed_loads_is_kept,
    ];
    let has_device = env::var("SORREL_DEVICES").is_ok_and(|list| list.contains("vulkan"));
    let has = |part| prefix().is_some_and(|prefix| prefix.join(part).is_dir());
    let groups = [(on_device, has_device), (on_conda, has("conda")), (on_debian, has("debian"))];
    let trials = groups.into_iter().flat_map(|(tests, can_run)| {
        tests.into_iter().map(move |(name, test)| {
            // A `Child` learns its test's name from the thread.
            let run = move || {
                let thread = std::thread::Builder::new().name(name.into()).spawn(test)?;
                thread.join().map_err(|_| "it panicked".into())
            };
            Trial::test(name, run).with_ignored_flag(!can_run)
        })
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit()
}

fn prefix() -> Option<PathBuf> {
    env::var_os("SORREL_TEST_VULKAN").map(PathBuf::from)
}

/// A child on one of the drivers of `tools/on-vulkan`, with some of its variables changed.
fn on(driver: &str, variables: &[String]) -> Child {
    let script = format!("{CHECKOUT}/tools/on-vulkan");
    let words = [&script, driver, "env"].into_iter().chain(variables.iter().map(String::as_str));
    Child::under(&words.collect::<Vec<_>>())
}
