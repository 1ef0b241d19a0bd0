//! The programs in `examples/c` and `examples/python`.

use crate::machine::{CHECKOUT, Machine};
use std::path::Path;

/// Builds the C example, and gives the command that runs it.
pub fn primes(machine: &Machine) -> &'static str {
    let source = format!("{CHECKOUT}/examples/c/primes.c");
    machine
        .run(machine.command("cc").args([&source, "-Wall", "-Werror", "-o", "primes", "-lOpenCL"]))
        .succeeded();
    "./primes"
}

/// A Python with pyopencl and mpi4py. `./dev test` installs one.
pub fn python() -> String {
    std::env::var("SORREL_TEST_PYTHON")
        .unwrap_or_else(|_| format!("{CHECKOUT}/target/venv/bin/python"))
}

#[test]
fn c_example_counts_the_primes() {
    let machine = Machine::with_sorrel();
    let printed = machine.ask(&["run", primes(&machine)]).succeeded();
    assert!(printed.starts_with("78498 primes below 1000000, "), "{printed}");
}

#[test]
fn python_example_finds_pi() {
    let script = format!("{CHECKOUT}/examples/python/integrate.py");
    let printed = Machine::with_sorrel().ask(&["run", &python(), &script]).succeeded();
    assert!(printed.starts_with("pi is 3.1415926536, "), "{printed}");
}

#[test]
fn four_ranks_match_one_keep_to_their_cores_and_compile_once() {
    let machine = Machine::with_sorrel();
    let (starts, compiler) = (machine.path("starts"), sorrel_tests::tree().compiler.display());
    let counter =
        machine.script("counter", &format!("echo >>'{}'\nexec '{compiler}'", starts.display()));
    let heat = |ranks| {
        let mut run = machine.sorrel(&[
            "run",
            "mpiexec.hydra",
            "-hosts=localhost",
            "-bind-to=hwthread",
            "-n",
            ranks,
        ]);
        run.args([python(), format!("{CHECKOUT}/examples/python/heat_mpi.py")]);
        // `./dev test` links Debian's MPICH into the environment, under the name that mpi4py wants.
        run.env("LD_LIBRARY_PATH", Path::new(&python()).with_file_name("../lib"));
        run.env("SORREL_COMPILER", &counter).env("SORREL_SPECIALISE", "off");
        machine.run(run.env("PYOPENCL_CTX", "0").env("PYOPENCL_NO_CACHE", "1")).succeeded()
    };
    let four = heat("4");
    assert_eq!(machine.read("starts").lines().count(), 1);
    let (units, result) = four.split_once('\n').unwrap();
    assert_eq!(units, "compute units of each rank: [1, 1, 1, 1]");
    assert!(result.starts_with("hottest 97."), "{result}");
    assert!(heat("1").ends_with(result));
}
