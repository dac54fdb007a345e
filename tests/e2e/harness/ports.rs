//! Shorthand for tests of adapters.

use std::collections::BTreeMap;
use std::fs;

use super::{Wharf, eventually};

impl Wharf {
    /// Puts a whole file at `path`, which is below the file root.
    pub fn drop_file(&self, path: &str, bytes: impl AsRef<[u8]>) {
        let (path, unfinished) = (self.path("files").join(path), self.path("unfinished"));
        fs::create_dir_all(self.path("files")).and_then(|()| fs::create_dir_all(path.parent().unwrap())).unwrap();
        fs::write(&unfinished, bytes).and_then(|()| fs::rename(&unfinished, path)).unwrap();
    }

    /// All that is in a folder below the file root, hidden or not, by name. A folder has no bytes.
    pub fn files(&self, folder: &str) -> BTreeMap<String, Vec<u8>> {
        let entries = fs::read_dir(self.path("files").join(folder)).into_iter().flatten().flatten();
        entries
            .map(|entry| (entry.file_name().to_string_lossy().into(), fs::read(entry.path()).unwrap_or_default()))
            .collect()
    }

    /// Waits until the folder holds exactly `count` things, and none of them is the server's work in hand.
    #[track_caller]
    pub fn wait_for_files(&self, folder: &str, count: usize) -> BTreeMap<String, Vec<u8>> {
        eventually(&format!("{count} files in {folder}"), || {
            Some(self.files(folder))
                .filter(|files| files.len() == count && !files.keys().any(|name| name.starts_with(".wharf-")))
        })
    }

    pub fn trouble(&self, port: &str) -> Option<String> {
        let ports = self.get("/applications/Shop/ports").json();
        let port = ports["items"].as_array().unwrap().iter().find(|item| item["name"] == port).unwrap();
        port["trouble"].as_str().map(str::to_owned)
    }

    #[track_caller]
    pub fn wait_for_trouble(&self, port: &str) -> String {
        eventually(&format!("trouble at {port}"), || self.trouble(port))
    }

    /// Saves a port with these keys and each adapter in turn, and expects a refusal that holds the cause beside it.
    #[track_caller]
    pub fn assert_adapters_refused(&self, port: &str, adapters: &[(&str, &str)]) {
        for (adapter, cause) in adapters {
            self.save(&format!("ports:\n  P: {{ {port}, adapter: {{ {adapter} }} }}")).refused(422, cause);
        }
    }
}
