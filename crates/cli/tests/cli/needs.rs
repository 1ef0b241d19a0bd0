//! How `./dev` installs what it takes from conda-forge, with a made-up installer.

use crate::machine::{CHECKOUT, Machine, Ran};

/// Runs a line of shell as `./dev` would, where the only conda installer is the machine's own.
fn dev(machine: &Machine, line: &str) -> Ran {
    let script = format!(
        r#"target="$PWD/my target"; source "$0"; conda_installer() {{ type -P ./conda; }}; {line}"#
    );
    let mut bash = machine.command("bash");
    machine.run(bash.args(["-euc", &script, &format!("{CHECKOUT}/tools/needs.sh")]))
}

const WANT: &str =
    r#"want_sycl_tool TOOL "$target/tool" bin/tool tool from_conda_forge; echo "${TOOL-none}""#;

#[test]
fn an_interrupted_install_is_done_again() {
    let machine = Machine::new();
    assert_eq!(dev(&machine, WANT).succeeded(), "none\n");

    let install = r#"mkdir "$5" "$5/bin" && touch "$5/bin/tool" && echo >>installs"#;
    machine.script("conda", &format!("{install}; kill -KILL $PPID"));
    assert_ne!(dev(&machine, WANT).status, 0);
    machine.script("conda", install);
    for _ in 0..2 {
        assert_eq!(dev(&machine, WANT).succeeded(), "/my target/tool\n");
    }
    assert_eq!(machine.read("installs").lines().count(), 2);
}

#[test]
fn a_folder_of_the_users_is_not_replaced() {
    let machine = Machine::new();
    machine.script("conda", "true");
    machine.write("peers/pocl/notes.txt", "mine");
    let ran = dev(&machine, "need_peer pocl peers/pocl");
    assert!(ran.status == 2 && ran.stderr.contains("move it away"), "{}", ran.stderr);
    assert_eq!(machine.read("peers/pocl/notes.txt"), "mine");
}
