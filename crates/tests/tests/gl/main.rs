//! Sharing with OpenGL, on Mesa's llvmpipe: under GLX on an X server of the test's own, and under
//! surfaceless EGL with OpenGL and with OpenGL ES. `./dev test gl` installs those.

#![allow(deprecated)]

#[macro_use]
#[allow(dead_code, unused_macros, reason = "the `api` tests use the rest")]
#[path = "../api/support.rs"]
mod support;
#[macro_use]
mod canvas;

mod example;
mod objects;
mod ordering;
mod refusals;

use canvas::{Canvas, System, XServer};
use libtest_mimic::{Arguments, Trial};

macro_rules! named {
    ($($test:path),* $(,)?) => { [$((stringify!($test), $test as fn(Canvas))),*] };
}

fn main() {
    let is_skipped = std::env::var_os("SORREL_TEST_GL").is_none_or(|value| value.is_empty());
    let server = (!is_skipped).then(XServer::start);
    let everywhere = named![
        objects::a_kernel_changes_a_buffer_between_two_calls_of_opengl,
        objects::every_format_keeps_its_bytes_both_ways,
        objects::every_target_keeps_its_bytes_both_ways,
        objects::a_negative_level_shares_the_whole_mipmap,
        objects::a_kernel_reads_and_writes_a_renderbuffer,
        ordering::a_fence_orders_a_thread_that_has_no_context,
        ordering::a_release_behind_a_user_event_returns,
        ordering::what_no_command_wrote_is_not_copied_back,
        refusals::wrong_objects_get_a_code_and_a_sentence,
        refusals::wrong_contexts_get_a_code,
        refusals::an_object_that_changed_fails_its_acquire,
        refusals::a_use_without_an_acquire_is_reported_once,
    ];
    let under_glx = named![
        refusals::a_context_outlives_its_display,
        example::the_example_draws_and_is_checked_and_profiled,
    ];
    let mut trials = Vec::new();
    for system in [System::Glx, System::Egl, System::Embedded] {
        let extra = under_glx.iter().filter(|_| system == System::Glx);
        for &(name, test) in everywhere.iter().chain(extra) {
            let run = move || {
                test(Canvas::new(system));
                Ok(())
            };
            let name = format!("{system:?}::{name}").to_lowercase();
            trials.push(Trial::test(name, run).with_ignored_flag(is_skipped));
        }
    }
    let conclusion = libtest_mimic::run(&Arguments::from_args(), trials);
    drop(server);
    conclusion.exit()
}
