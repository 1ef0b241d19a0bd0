//! Works out which drivers the ICD loader would load, without having it load them.

use crate::probe::child::mapped_libraries;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

const SYSTEM_FOLDER: &str = "etc/OpenCL/vendors";

#[derive(Clone)]
pub struct Driver {
    /// The name of its `.icd` file, or of its library where a variable gives that.
    pub name: String,
    pub file: Option<PathBuf>,
    /// What the loader passes to `dlopen`: the file's first line as it stands.
    pub library: OsString,
    /// Why the `.icd` file names no library.
    pub unreadable: Option<String>,
}

pub struct Registry {
    /// The loader's path, or why it cannot be opened.
    pub loader: Result<String, sorrel_client::Error>,
    pub drivers: Vec<Driver>,
    /// Where the loader looks when no variable says otherwise.
    pub default_folder: PathBuf,
    /// The variable, and its value, that has the loader look elsewhere.
    pub redirection: Option<(&'static str, String)>,
    /// The drivers of the default folder that it therefore passes over.
    pub hidden: Vec<String>,
}

/// The ways in which loaders differ. They are told apart by the strings in their files.
struct LoaderKind {
    /// ocl-icd reads `OPENCL_VENDOR_PATH`, and takes an `.icd` file or a library in `OCL_ICD_VENDORS`.
    is_ocl_icd: bool,
    reads_filenames: bool,
    /// The folder in the loader's own prefix, as conda's has.
    own_folder: Option<PathBuf>,
}

impl LoaderKind {
    fn of(loader: Option<&Path>) -> Self {
        let Some((loader, bytes)) = loader.and_then(|path| Some((path, fs::read(path).ok()?)))
        else {
            return Self { is_ocl_icd: true, reads_filenames: true, own_folder: None };
        };
        let mentions = |text: &[u8]| bytes.windows(text.len()).any(|window| window == text);
        let own_folder = loader.ancestors().nth(2).map(|prefix| prefix.join(SYSTEM_FOLDER));
        Self {
            is_ocl_icd: mentions(b"OPENCL_VENDOR_PATH"),
            reads_filenames: mentions(b"OCL_ICD_FILENAMES"),
            own_folder: own_folder.filter(|folder| mentions(folder.as_os_str().as_bytes())),
        }
    }
}

impl Driver {
    fn from_library(library: &OsStr) -> Self {
        Self {
            name: file_name(library.as_ref()),
            file: None,
            library: library.into(),
            unreadable: None,
        }
    }

    fn from_file(file: &Path) -> Self {
        let (bytes, unreadable) = match fs::read(file) {
            Ok(bytes) if bytes.trim_ascii().is_empty() => (bytes, Some("the file is empty".into())),
            Ok(bytes) => (bytes, None),
            Err(error) => (Vec::new(), Some(error.to_string())),
        };
        let line = bytes.split(|&byte| byte == b'\n').next().unwrap_or_default();
        Self {
            name: file_name(file),
            file: Some(file.into()),
            library: OsStr::from_bytes(line).into(),
            unreadable,
        }
    }

    fn is_same_library(&self, other: &Self) -> bool {
        let resolved = |driver: &Self| {
            fs::canonicalize(&driver.library).unwrap_or_else(|_| driver.library.clone().into())
        };
        self.unreadable.is_none() && resolved(self) == resolved(other)
    }
}

pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into()
}

/// The entries of a folder, in order. One that cannot be read has none.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

fn is_icd(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "icd")
}

fn in_folder(folder: &Path) -> Vec<Driver> {
    entries(folder).iter().filter(|path| is_icd(path)).map(|path| Driver::from_file(path)).collect()
}

fn find_loader() -> sorrel_client::Result<String> {
    sorrel_client::open_loader()?;
    let is_loader = |path: &String| file_name(path.as_ref()).starts_with("libOpenCL");
    Ok(mapped_libraries()
        .into_iter()
        .find(is_loader)
        .unwrap_or_else(|| sorrel_client::LOADER.into()))
}

impl Registry {
    pub fn read(root: &Path) -> Self {
        let loader = find_loader();
        let kind = LoaderKind::of(loader.as_ref().ok().map(Path::new));
        let default_folder = kind.own_folder.unwrap_or_else(|| root.join(SYSTEM_FOLDER));
        let variable = |name| Some((name, PathBuf::from(std::env::var_os(name)?)));
        let unless_empty =
            |(_, value): &(_, PathBuf)| !(kind.is_ocl_icd && value.as_os_str().is_empty());
        let vendor_path =
            variable("OPENCL_VENDOR_PATH").filter(|_| kind.is_ocl_icd).filter(unless_empty);
        let vendors = variable("OCL_ICD_VENDORS").filter(unless_empty);
        let folder = vendor_path.as_ref().map_or(&default_folder, |(_, folder)| folder);

        let filenames = std::env::var_os("OCL_ICD_FILENAMES")
            .filter(|_| kind.reads_filenames)
            .unwrap_or_default();
        let named = std::env::split_paths(&filenames).filter(|path| !path.as_os_str().is_empty());
        let mut found: Vec<_> = named.map(|path| Driver::from_library(path.as_ref())).collect();
        found.extend(match &vendors {
            None => in_folder(folder),
            Some((_, path)) if path.is_dir() || !kind.is_ocl_icd => in_folder(path),
            Some((_, path)) if is_icd(path) && folder.join(path).exists() => {
                vec![Driver::from_file(&folder.join(path))]
            }
            Some((_, path)) if is_icd(path) => vec![Driver::from_file(path)],
            // Nobody means a library by a path that is missing and has no `.so` in its name.
            Some((_, path)) if !path.exists() && !file_name(path).contains(".so") => Vec::new(),
            Some((_, path)) => vec![Driver::from_library(path.as_ref())],
        });
        let mut drivers: Vec<Driver> = Vec::new();
        for driver in found {
            if !drivers.iter().any(|earlier| earlier.is_same_library(&driver)) {
                drivers.push(driver);
            }
        }

        let redirection =
            vendors.or(vendor_path).map(|(name, value)| (name, value.to_string_lossy().into()));
        let is_hidden = |usual: &Driver| {
            usual.unreadable.is_none() && !drivers.iter().any(|d| d.is_same_library(usual))
        };
        let hidden = in_folder(&default_folder)
            .into_iter()
            .filter(is_hidden)
            .map(|driver| driver.name)
            .collect();
        Self { loader, drivers, default_folder, redirection, hidden }
    }
}
