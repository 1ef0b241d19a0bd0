//! `sorrel check`.

use crate::examples::primes;
use crate::machine::Machine;
use serde_json::{Value, json};

/// Makes the example's kernel count into the word after its buffer, once for each prime.
const PLANT: &str = "SORREL_BUILD_OPTIONS='-Datomic_inc(p)=atomic_add(p+1,1)'";

#[test]
fn a_right_program_passes_with_its_own_status() {
    let machine = Machine::with_sorrel();
    let ran = machine.ask(&["check", "sh", "-c", "\"$0\" && exit 7", primes(&machine)]);
    assert_eq!(
        (ran.status, ran.stderr.as_str()),
        (7, "sorrel check: checked 1 run of 1 kernel\nsorrel check: no finding\n")
    );
}

#[test]
fn the_findings_of_child_processes_add_up() {
    let machine = Machine::with_sorrel();
    let twice = format!("export {PLANT}; \"$0\"; \"$0\"; exit 0");
    let ran = machine.ask(&["check", "--json=found.json", "sh", "-c", &twice, primes(&machine)]);
    assert_eq!(ran.status, 1);
    let found: Value = serde_json::from_str(&machine.read("found.json")).unwrap();
    let [finding] = &found["findings"].as_array().unwrap()[..] else { panic!("{found}") };
    let facts = ["kind", "kernel", "offset", "size", "count"].map(|key| finding[key].clone());
    assert_eq!(json!(facts), json!(["out-of-bounds", "count_primes", 4, 4, 2 * 78_498]));
    assert_eq!(found["exit_status"], 0);

    let ran = machine.ask(&["check", "sh", "-c", &twice, primes(&machine)]);
    assert!(
        ran.stderr.ends_with(
            "156996\n\nsorrel check: checked 2 runs of 1 kernel\nsorrel check: 1 finding\n"
        ),
        "{}",
        ran.stderr
    );
}
