//! The granted folders, and where a guest's path leads.
//!
//! A path is first resolved by name, to find the grant that covers it. The work is then done through that
//! folder's handle, so a link that is swapped in meanwhile still cannot lead outside.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use cap_std::fs::Dir;

use super::{denied, quoted};
use crate::HostError;
use crate::host::Grants;

/// No system takes a longer path, or follows more links.
const LONGEST_PATH: usize = 32 << 10;
const MOST_LINKS: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Access {
    Read,
    Write,
}

#[derive(Debug)]
pub(super) struct Folders {
    granted: Vec<(Access, PathBuf, Arc<Dir>)>,
}

/// A path inside a granted folder.
#[derive(Debug)]
pub(super) struct Located {
    pub folder: Arc<Dir>,
    pub relative: PathBuf,
    pub absolute: PathBuf,
}

impl Folders {
    /// A folder that cannot be opened grants nothing.
    pub fn open(grants: &Grants) -> Self {
        let open = |(access, path): (Access, &PathBuf)| {
            let root = path.canonicalize().ok()?;
            let folder = Dir::open_ambient_dir(&root, cap_std::ambient_authority()).ok()?;
            Some((access, root, Arc::new(folder)))
        };
        let read = grants.read.iter().map(|path| (Access::Read, path));
        let write = grants.write.iter().map(|path| (Access::Write, path));
        Self { granted: read.chain(write).filter_map(open).collect() }
    }

    /// Where `path` leads, if the guest may use that.
    pub fn locate(&self, path: &Path, access: Access) -> Result<Located, HostError> {
        self.find(path, access, true)
    }

    /// Where `path` leads, if the guest may both read and write that. A refusal names each missing grant.
    pub fn locate_for_both(&self, path: &Path) -> Result<Located, HostError> {
        match [Access::Read, Access::Write].map(|access| self.locate(path, access)) {
            [Err(HostError::Denied(_)), Err(HostError::Denied(_))] => Err(denied(
                &format!("reading and writing {}", quoted(path)),
                "--allow-read and --allow-write for its folder",
            )),
            [_, Err(refusal @ HostError::Denied(_))] => Err(refusal),
            [read, write] => read.and(write),
        }
    }

    /// The entry that `path` names, even if that is a link. The guest must be free to change both.
    pub fn locate_entry(&self, path: &Path) -> Result<Located, HostError> {
        self.find(path, Access::Write, true)?;
        self.find(path, Access::Write, false)
    }

    fn find(&self, path: &Path, access: Access, follow_last: bool) -> Result<Located, HostError> {
        let refusal = || match access {
            Access::Read => denied(&format!("reading {}", quoted(path)), "--allow-read for its folder"),
            Access::Write => denied(&format!("writing {}", quoted(path)), "--allow-write for its folder"),
        };
        let mut granted = self.granted.iter().filter(|grant| grant.0 == access).peekable();
        granted.peek().ok_or_else(refusal)?;
        if path.as_os_str().len() > LONGEST_PATH {
            return Err(io::Error::from(io::ErrorKind::InvalidFilename).into());
        }
        let mut walk = Walk { at: std::env::current_dir()?.canonicalize()?, links: 0, dead_ends: Vec::new() };
        // An empty path names nothing, where the system is asked.
        if path.as_os_str().is_empty() {
            return Err(io::Error::from(io::ErrorKind::NotFound).into());
        }
        walk.follow(path, follow_last);
        let covering =
            granted.filter_map(|(_, root, folder)| Some((root, folder, walk.at.strip_prefix(root).ok()?)));
        let (root, folder, relative) =
            covering.min_by_key(|(root, ..)| root.as_os_str().len()).ok_or_else(refusal)?;
        // A dead end outside the grant is overlooked: failing there would tell the guest what exists.
        if walk.dead_ends.iter().any(|dead_end| dead_end.starts_with(root)) {
            return Err(io::Error::from(io::ErrorKind::NotFound).into());
        }
        Ok(Located { folder: folder.clone(), relative: Path::new(".").join(relative), absolute: walk.at })
    }
}

/// Resolves `..` and links as the system would, but goes on past what does not exist.
struct Walk {
    at: PathBuf,
    links: usize,
    /// Where the system would have given up.
    dead_ends: Vec<PathBuf>,
}

impl Walk {
    fn follow(&mut self, path: &Path, follow_last: bool) {
        let mut components = path.components().peekable();
        while let Some(component) = components.next() {
            match component {
                Component::CurDir => {}
                Component::Prefix(_) | Component::RootDir => self.at.push(component),
                Component::ParentDir => {
                    if !self.at.is_dir() {
                        self.dead_ends.push(self.at.clone());
                    }
                    self.at.pop();
                }
                Component::Normal(name) => {
                    self.at.push(name);
                    if follow_last || components.peek().is_some() {
                        self.follow_link();
                    }
                }
            }
        }
        // `file/` is not `file`.
        if path.as_os_str().as_encoded_bytes().ends_with(b"/") && self.at.is_file() {
            self.dead_ends.push(self.at.clone());
        }
    }

    fn follow_link(&mut self) {
        let Ok(target) = fs::read_link(&self.at) else { return };
        self.links += 1;
        if self.links > MOST_LINKS {
            return self.dead_ends.push(self.at.clone());
        }
        self.at.pop();
        self.follow(&target, true);
    }
}
