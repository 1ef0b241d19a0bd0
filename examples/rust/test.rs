use std::io::BufReader;
use std::process::Command;

#[test]
fn picture_has_the_bulb_on_a_blue_green_sky() {
    sorrel_tests::tree();
    let folder = sorrel_tests::scratch_folder();
    let path = folder.path().join("small picture.png");
    let output =
        Command::new(env!("CARGO_BIN_EXE_picture")).arg(&path).arg("160").output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(printed.contains("(Sorrel)"), "{printed}{}", String::from_utf8_lossy(&output.stderr));

    let file = BufReader::new(std::fs::File::open(path).unwrap());
    let mut bytes = vec![0; 3 * 160 * 90];
    png::Decoder::new(file).read_info().unwrap().next_frame(&mut bytes).unwrap();
    let pixels = bytes.as_chunks::<3>().0;
    let share =
        |colour: fn(&&[u8; 3]) -> bool| 100 * pixels.iter().filter(colour).count() / pixels.len();
    let (sky, rust) = (share(|[r, g, b]| b >= g && g > r), share(|[r, g, _]| r > g));
    assert!((62..67).contains(&sky) && (29..34).contains(&rust), "{sky}% sky, {rust}% rust");
}
