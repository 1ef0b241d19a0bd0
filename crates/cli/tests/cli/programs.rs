//! The runner behind `./dev bench programs`.

use crate::examples::{primes, python};
use crate::machine::{CHECKOUT, Machine, Ran};

fn module(machine: &Machine, arguments: &[&str]) -> Ran {
    let mut command = machine.command(python());
    command.env("PYTHONPATH", format!("{CHECKOUT}/tools")).arg("-Bm");
    machine.run(command.args(arguments))
}

#[test]
fn its_arithmetic_is_right() {
    module(&Machine::new(), &["unittest", "programs.test_figures"]).succeeded();
}

#[test]
fn its_layer_times_each_launch() {
    let machine = Machine::with_sorrel();
    let layer =
        machine.shared_library("layer.so", &[&format!("{CHECKOUT}/tools/programs/layer.c")]);
    let layers = format!("OPENCL_LAYERS={}", layer.display());
    machine.ask(&["run", "env", &layers, "PROGRAMS_TIMES=times", primes(&machine)]).succeeded();
    let times = machine.read("times");
    let fields: Vec<&str> = times.lines().next().expect("a launch").split(' ').collect();
    assert!(fields.len() == 5 && fields[1].parse::<f64>().unwrap() > 0.0, "{times}");
}

#[test]
fn an_unknown_program_or_driver_is_refused() {
    for (arguments, sentence) in [
        (["programs", "-d", "own=.", "fmpeg"], "there is no program 'fmpeg'"),
        (["programs", "-d", "own=gone", "ffmpeg"], "gone does not exist"),
    ] {
        let ran = module(&Machine::new(), &arguments);
        assert!(ran.status == 2 && ran.stderr.contains(sentence), "{}", ran.stderr);
    }
}
