//! Works out which folders and links a path leads through, since a change to any of them can give
//! the path another file.

use std::path::{Component, Path, PathBuf};

/// A loop of symbolic links is cut off after this many, as the kernel does.
const MAX_LINKS: usize = 40;

/// The way to a file. No path here leads through a symbolic link.
#[derive(Debug, Default, PartialEq)]
pub struct Route {
    pub folders: Vec<PathBuf>,
    pub links: Vec<PathBuf>,
    /// The file, or else the first part of the path that is missing.
    pub end: PathBuf,
}

impl Route {
    pub fn to(path: &Path) -> Self {
        let mut route = Self::default();
        let mut ahead = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        loop {
            let mut parts = ahead.components();
            let Some(part) = parts.next() else { return route };
            let rest = parts.as_path().to_owned();
            if part == Component::ParentDir {
                route.end.pop();
            } else if part != Component::CurDir {
                route.end.push(part);
            }
            if let Ok(target) = route.end.read_link()
                && route.links.len() < MAX_LINKS
            {
                route.links.push(route.end.clone());
                route.end.pop();
                ahead = target.join(rest);
            } else if route.end.is_dir() {
                route.folders.push(route.end.clone());
                ahead = rest;
            } else {
                return route;
            }
        }
    }

    pub fn passes(&self, path: &Path) -> bool {
        self.end == path || self.folders.iter().chain(&self.links).any(|part| part == path)
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_route_has_each_link_and_ends_at_the_file_or_at_what_is_missing() {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        std::fs::create_dir_all(top.join("releases/1")).unwrap();
        std::fs::write(top.join("releases/1/c.toml"), "").unwrap();
        symlink("./releases/../releases/1", top.join("current")).unwrap();
        symlink(top.join("current/c.toml"), top.join("c.toml")).unwrap();
        symlink("loop", top.join("loop")).unwrap();

        let route = Route::to(&top.join("c.toml"));
        assert_eq!(route.links, [top.join("c.toml"), top.join("current")]);
        assert_eq!(route.end, top.join("releases/1/c.toml"));
        assert!(route.passes(&top.join("releases")) && !route.passes(&top.join("loop")));
        assert_eq!(Route::to(&top.join("current/gone/c.toml")).end, top.join("releases/1/gone"));
        assert_eq!(Route::to(&top.join("loop")).end, top.join("loop"));
    }
}
