//! `sorrel install` and `sorrel uninstall`.

use crate::output::{printable, write_file};
use crate::tree;
use anyhow::{Context, Result, bail};
use std::fs::{self, Permissions};
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Arguments {
    /// The folder of .icd files that the loader reads
    #[arg(long, value_name = "FOLDER", default_value = "/etc/OpenCL/vendors")]
    vendors: PathBuf,
}

const FILE: &str = "sorrel.icd";

/// Whether the file exists. It is an error if it registers another driver.
fn is_registered(file: &Path) -> Result<bool> {
    match fs::read(file) {
        Ok(text) if text.trim_ascii().ends_with(tree::DRIVER.as_bytes()) => Ok(true),
        Ok(_) => bail!("{} does not name Sorrel's driver, so it is left alone", file.display()),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        Err(error) => Err(error).with_context(|| format!("cannot read {}", file.display())),
    }
}

fn with_hint(error: anyhow::Error) -> anyhow::Error {
    let denied = error
        .downcast_ref::<std::io::Error>()
        .is_some_and(|e| e.kind() == ErrorKind::PermissionDenied);
    if denied { anyhow::anyhow!("{error:#}; try it as root, or use `sorrel run`") } else { error }
}

pub fn install(Arguments { vendors }: &Arguments) -> Result<()> {
    let (driver, file) = (tree::driver()?, vendors.join(FILE));
    is_registered(&file)?;
    let register = || {
        fs::create_dir_all(vendors)
            .with_context(|| format!("cannot make {}", vendors.display()))?;
        write_file(&file, &[driver.as_os_str().as_encoded_bytes(), b"\n"].concat())?;
        // Every user's programs read it, whatever root's umask.
        Ok(fs::set_permissions(&file, Permissions::from_mode(0o644))?)
    };
    register().map_err(with_hint)?;
    println!("{}", printable(&format!("Registered {} in {}", driver.display(), file.display())));
    Ok(())
}

pub fn uninstall(Arguments { vendors }: &Arguments) -> Result<()> {
    let file = vendors.join(FILE);
    let outcome = if is_registered(&file)? {
        let removal =
            fs::remove_file(&file).with_context(|| format!("cannot remove {}", file.display()));
        removal.map_err(with_hint)?;
        format!("Removed {}", file.display())
    } else {
        format!("Sorrel is not registered in {}", vendors.display())
    };
    println!("{}", printable(&outcome));
    Ok(())
}
