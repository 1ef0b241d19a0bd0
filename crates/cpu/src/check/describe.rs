//! Puts what checked code recorded into words.

use super::races::{Conflict, Party};
use sorrel_protocol::abi::{self, ImageDescriptor};
use sorrel_protocol::check::{
    Access, Action, Bounds, Extent, FIRST_VARIABLE, Finding, Kind, NULL_OBJECT, Occurrence, Record,
    Site, Table,
};
use sorrel_protocol::job::SourceFile;
use sorrel_protocol::metadata::{ArgumentKind, ImageType, Kernel};
use sorrel_runtime::device::Launch;
use sorrel_sys::sync::{LazyLock, Mutex};
use std::collections::HashMap;

const MAX_LINE_LETTERS: usize = 200;

pub struct Describer<'a> {
    pub kernel: &'a Kernel,
    pub table: &'a Table,
    pub extents: &'a [Extent],
    pub launch: &'a Launch<'a>,
    pub shape: &'a abi::Launch,
    pub sources: &'a [SourceFile],
}

struct Object {
    description: String,
    /// `None` for a null pointer, and for memory that the driver does not know.
    bytes: Option<u64>,
    is_null: bool,
}

fn verb(access: Access) -> &'static str {
    match (access.atomic, access.writes) {
        (false, false) => "reads",
        (false, true) => "writes",
        (true, false) => "atomically reads",
        (true, true) => "atomically writes",
    }
}

fn bytes_in_words(count: u64) -> String {
    format!("{count} byte{}", if count == 1 { "" } else { "s" })
}

impl Describer<'_> {
    pub fn fault(&self, site: &Site, record: &Record) -> Finding {
        let plain = |kind, action: &str| {
            self.finding(kind, self.place(site, record.global_id, action.to_owned()), record.count)
        };
        match site.action {
            Action::Barrier => plain(
                Kind::DivergentBarrier,
                "waits at a barrier that others of its work-group do not reach",
            ),
            Action::Division => plain(Kind::DivisionByZero, "divides an integer by zero"),
            Action::Image { writes } => {
                let (object, action) = self.image(record.details, writes);
                Finding { object: Some(object), ..plain(Kind::ImageRange, &action) }
            }
            Action::Access(access) => {
                let [object, offset, bytes, _] = record.details;
                let object = self.object(object);
                let (kind, why) = match object.bytes {
                    _ if object.is_null => (Kind::NullPointer, "is a null pointer".to_owned()),
                    Some(size) if offset.checked_add(bytes).is_none_or(|end| end > size) => {
                        (Kind::OutOfBounds, format!("has {}", bytes_in_words(size)))
                    }
                    _ if !offset.is_multiple_of(access.alignment.into()) => (
                        Kind::Misaligned,
                        format!("needs an alignment of {} for this type", access.alignment),
                    ),
                    Some(_) => (Kind::ReadOnly, "is read-only".to_owned()),
                    None => (Kind::OutOfBounds, "is not that large".to_owned()),
                };
                let action = format!("{}, which {why}", touch(access, bytes, offset, &object));
                with_object(plain(kind, &action), object, offset)
            }
        }
    }

    pub fn conflict(&self, conflict: &Conflict) -> Finding {
        let object = self.object(conflict.object);
        let place = |party: &Party, words: &dyn Fn(Access) -> String| {
            let site = &self.table.sites[party.site];
            let access =
                if let Action::Access(access) = site.action { access } else { Access::default() };
            self.place(site, self.global_id(party), words(access))
        };
        let (kind, ending) = match &conflict.earlier {
            Some(_) => (Kind::DataRace, ""),
            None => (Kind::UnwrittenRead, ", where its work-group has written nothing"),
        };
        let later = place(&conflict.later, &|access| {
            touch(access, conflict.bytes, conflict.offset, &object) + ending
        });
        let other = conflict.earlier.as_ref().map(|earlier| {
            let gap = if earlier.group == conflict.later.group {
                "with no barrier between"
            } else {
                "in another work-group"
            };
            place(earlier, &|access| format!("{} there too, {gap}", verb(access)))
        });
        Finding {
            other,
            ..with_object(self.finding(kind, later, conflict.count), object, conflict.offset)
        }
    }

    fn finding(&self, kind: Kind, place: Occurrence, count: u64) -> Finding {
        let kernel = self.kernel.name.clone();
        Finding { kind, kernel, place, object: None, offset: None, size: None, other: None, count }
    }

    fn place(&self, site: &Site, work_item: [u64; 3], action: String) -> Occurrence {
        let (file, line) = site.location.clone().unzip();
        let text = site.location.as_ref().and_then(|(file, line)| self.line_text(file, *line));
        Occurrence { file, line, text, work_item, action }
    }

    fn line_text(&self, file: &str, line: u32) -> Option<String> {
        // A fault that repeats in every launch must not read its file every time.
        static ON_DISK: LazyLock<Mutex<HashMap<String, Option<Vec<u8>>>>> =
            LazyLock::new(Mutex::default);
        let mut on_disk = ON_DISK.lock();
        let read = || {
            std::fs::metadata(file)
                .ok()
                .filter(|it| it.is_file())
                .and_then(|_| std::fs::read(file).ok())
        };
        let bytes = match self.sources.iter().find(|source| source.name == file) {
            Some(source) => &source.bytes,
            None => on_disk
                .entry(file.to_owned())
                .or_insert_with(|| sorrel_sys::isolation::run(read).ok()?)
                .as_ref()?,
        };
        let text =
            String::from_utf8_lossy(bytes.split(|&byte| byte == b'\n').nth(line as usize - 1)?);
        Some(text.trim_start_matches('\u{feff}').trim().chars().take(MAX_LINE_LETTERS).collect())
    }

    fn argument(&self, index: usize) -> String {
        match &self.kernel.arguments[index].info {
            Some(info) => format!("argument {index} '{}'", info.name),
            None => format!("argument {index}"),
        }
    }

    fn object(&self, number: u64) -> Object {
        if let Some(variable) =
            number.checked_sub(FIRST_VARIABLE).and_then(|it| self.table.variables.get(it as usize))
        {
            return Object {
                description: variable.description.clone(),
                bytes: Some(variable.bytes),
                is_null: false,
            };
        }
        let (index, size) = (number as usize, self.extents.get(number as usize).map(|it| it.bytes));
        let is_null = number == NULL_OBJECT || size == Some(0);
        let bytes = size.filter(|&bytes| bytes != 0 && bytes != Bounds::OPEN.bytes);
        let start = self.extents.get(index).map(|extent| extent.address);
        let own = self.launch.pointers.iter().find(|it| Some(it.start.0) == start);
        let mut inherited = self.launch.checked.iter().flat_map(|it| &it.inherited);
        let inherited = || inherited.find(|it| Some(it.0.start.0) == start).map(|it| it.1.clone());
        let description = match own.map(|it| self.argument(it.index as usize)).or_else(inherited) {
            _ if index < self.kernel.arguments.len() => self.argument(index),
            Some(argument) => argument,
            None if is_null => "a pointer".to_owned(),
            None if bytes.is_some() => "an SVM or USM allocation".to_owned(),
            None => "memory of unknown origin".to_owned(),
        };
        Object { description, bytes, is_null }
    }

    /// The image's description, and what the work-item did to it.
    fn image(&self, [handle, position @ ..]: [u64; 4], writes: bool) -> (String, String) {
        let verb = verb(Access { writes, ..Access::default() });
        let mut arguments = self.kernel.arguments.iter().enumerate();
        let found = arguments.find_map(|(index, argument)| match argument.kind {
            ArgumentKind::Image(ty, _) if self.launch.slot(argument).0 == handle => {
                Some((index, ty))
            }
            _ => None,
        });
        let Some((index, ty)) = found else {
            return ("an image".to_owned(), format!("{verb} outside an image"));
        };
        // SAFETY: an image argument's slot holds the address of its descriptor, for the whole launch.
        let ImageDescriptor { width, height, depth, layers, levels, .. } =
            unsafe { *(handle as *const ImageDescriptor) };
        let (object, level) = (self.argument(index), (position[0] >> 32) as i32);
        if !(0..levels as i32).contains(&level) {
            let action = format!("{verb} level {level} of {object}, whose last is {}", levels - 1);
            return (object, action);
        }
        let [width, height, depth] = [width, height, depth].map(|side| (side >> level).max(1));
        let of_level = if level == 0 { String::new() } else { format!("level {level} of ") };
        let extents = match ty {
            ImageType::D1 | ImageType::D1Buffer => vec![width],
            ImageType::D1Array => vec![width, layers],
            ImageType::D2 | ImageType::D2Depth => vec![width, height],
            ImageType::D2Array | ImageType::D2ArrayDepth => vec![width, height, layers],
            ImageType::D3 => vec![width, height, depth],
        };
        let position: Vec<String> =
            position[..extents.len()].iter().map(|&it| (it as i32).to_string()).collect();
        let extents: Vec<String> = extents.iter().map(u32::to_string).collect();
        let action = format!(
            "{verb} the pixel at ({}) of {of_level}{object}, which has {} pixels",
            position.join(", "),
            extents.join(" by ")
        );
        (object, action)
    }

    fn global_id(&self, &Party { mut group, mut item, .. }: &Party) -> [u64; 3] {
        let abi::Launch { global_offset, global_size, local_size, group_count, .. } = self.shape;
        std::array::from_fn(|axis| {
            let first = group % group_count[axis] * local_size[axis];
            let size = local_size[axis].min(global_size[axis] - first);
            let id = global_offset[axis] + first + item % size;
            (group, item) = (group / group_count[axis], item / size);
            id
        })
    }
}

fn touch(access: Access, bytes: u64, offset: u64, object: &Object) -> String {
    let (verb, bytes, description) = (verb(access), bytes_in_words(bytes), &object.description);
    if object.bytes.is_none() && !object.is_null {
        return format!("{verb} {bytes} of {description}");
    }
    format!("{verb} {bytes} at offset {} of {description}", offset as i64)
}

fn with_object(finding: Finding, object: Object, offset: u64) -> Finding {
    let offset = (object.bytes.is_some() || object.is_null).then_some(offset as i64);
    Finding { object: Some(object.description), offset, size: object.bytes, ..finding }
}
