//! FILE, FTP and SFTP.

use model::Json;
use serde_json::json;

use super::Job;
use crate::names::{file_name, joined, literal};

/// Each file name macro, and the template for it.
const MACROS: [(&str, &str); 7] = [
    ("%MessageID%", "{{concat('{', upper(guid()), '}')}}"),
    ("%SourceFileName%", "{{coalesce(Context.FileName, '%SourceFileName%')}}"),
    ("%datetime%", "{{now('yyyy-MM-ddTHHmmss')}}"),
    ("%datetime_bts2000%", "{{now('%Y%m%d%H%M%S%1f')}}"),
    ("%datetime.tz%", "{{now('yyyy-MM-ddTHHmmss')}}+000"),
    ("%time%", "{{now('HHmmss')}}"),
    ("%time.tz%", "{{now('HHmmss')}}+000"),
];

impl Job<'_, '_> {
    pub fn file(&mut self) -> Result<Json, &'static str> {
        if self.endpoint.is_two_way() {
            return Err("Files go one way only.");
        }
        let address = &self.endpoint.address;
        let last = file_name(address);
        let windows = &address[..address.len() - last.len()];
        let folder = joined("", &windows.replace(':', ""));
        // Windows takes `C:\In` and `c:\in` for one folder.
        let folder = self.builder.folders.entry(folder.to_lowercase()).or_insert(folder).clone();
        let constant = self.constant("Folder", &folder)?;
        self.notes
            .remark(format!("{windows} is {folder} under the server's first file root. Change {constant} to move it."));
        if self.endpoint.receives() {
            let mask = self.first(&["FileMask"]).unwrap_or(last.into());
            let poll = self.number("PollingInterval").map(|milliseconds| format!("{milliseconds}ms"));
            return Ok(json!({ "use": "file", "folder": constant, "pattern": pattern(&mask), "poll": poll }));
        }
        let name = self.file_name(&self.first(&["FileName"]).unwrap_or(last.into()));
        let if_exists = match self.get("CopyMode").as_str() {
            "0" => self.no_append(),
            "2" => "overwrite",
            _ => "fail",
        };
        Ok(json!({ "use": "file", "folder": constant, "file_name": name, "if_exists": if_exists }))
    }

    pub fn ftp(&mut self) -> Result<Json, &'static str> {
        let encryption = match (self.is_on("useSsl"), self.get("ftpsConnMode").as_str()) {
            (false, _) => "none",
            (true, "Implicit") => "tls",
            (true, _) => "starttls",
        };
        if !self.is_on("passiveMode") {
            self.notes.differ("It uses passive mode, where BizTalk used active.");
        }
        if self.get("representationType").eq_ignore_ascii_case("ascii") {
            self.notes.differ("Files are carried as binary, so their line endings stay as they are.");
        }
        if !["", "NoFirewall"].contains(&self.get("firewallType").as_str()) {
            self.notes.block("It went through a SOCKS firewall, which the `ftp` adapter does not.");
        }
        for key in ["beforePut", "afterPut", "beforeGet", "afterGet", "clientCertificateHash"] {
            if !self.get(key).is_empty() {
                self.notes.block(format!("Its `{key}` is not converted. See whether the server needs it."));
            }
        }
        let user = self.first(&["userName"]);
        let mut adapter = json!({
            "use": "ftp",
            "host": self.constant("Host", &self.get("serverAddress"))?,
            "port": self.number("serverPort"),
            "encryption": encryption,
            "authentication": user.is_some().then(|| self.password(user)),
        });
        self.remote_files(&mut adapter, &self.get("targetFolder"));
        if self.endpoint.receives() && self.get("deleteAfterDownload").eq_ignore_ascii_case("false") {
            self.notes.block("It left files on the server after reading them. The `ftp` adapter removes them, or moves them to an `archive_folder`.");
        }
        Ok(adapter)
    }

    pub fn sftp(&mut self) -> Result<Json, &'static str> {
        let host = self.constant("Host", &self.get("ServerAddress"))?;
        let user = self.first(&["UserName"]);
        let authentication = match self.get("ClientAuthenticationMode").as_str() {
            "" | "Password" => self.password(user),
            _ => self.authentication(json!({ "type": "ssh_key", "username": user }), "private_key"),
        };
        let stated = self.first(&["SSHServerHostKey", "SSHServerHostKeyFingerPrint"]).unwrap_or_default();
        // WinSCP writes `ssh-ed25519 255 <SHA-256 in Base64>`. Older versions have MD5, which is not accepted.
        let digest = stated.rsplit([' ', ':']).next().unwrap_or("").trim_end_matches('=');
        let host_key = format!("SHA256:{}", if digest.len() == 43 { digest.into() } else { "A".repeat(43) });
        if digest.len() != 43 {
            self.notes.block("The bindings do not have the server's SHA-256 fingerprint. Put it in `host_key`.");
        }
        if self.first(&["ProxyAddress"]).is_some() {
            self.notes.block("It went through a proxy, which the `sftp` adapter does not.");
        }
        let mut adapter = json!({ "use": "sftp", "host": host, "port": self.number("Port"), "authentication": authentication, "host_key": host_key });
        self.remote_files(&mut adapter, &self.get("FolderPath"));
        if self.endpoint.receives() && self.is_on("RetainAfterDownload") {
            self.notes.block("It left files on the server after reading them. The `sftp` adapter removes them, or moves them to an `archive_folder`.");
        }
        Ok(adapter)
    }

    fn remote_files(&mut self, adapter: &mut Json, folder: &str) {
        adapter["folder"] = literal(&if folder.is_empty() { ".".into() } else { folder.replace('\\', "/") }).into();
        if self.endpoint.receives() {
            let unit = self.first(&["pollingUnitOfMeasure", "PollingIntervalUnit"]).unwrap_or_default().to_lowercase();
            let unit = unit.chars().next().filter(|unit| "mhd".contains(*unit)).unwrap_or('s');
            adapter["pattern"] = json!(pattern(&self.get("fileMask")));
            adapter["poll"] = json!(self.number("pollingInterval").map(|count| format!("{count}{unit}")));
        } else {
            adapter["file_name"] = json!(self.first(&["targetFileName"]).map(|name| self.file_name(&name)));
            adapter["if_exists"] = json!(self.is_on("appendIfExists").then(|| self.no_append()));
            if !self.is_on("appendIfExists") {
                self.notes
                    .remark("A file whose name is taken gets a suffix. `if_exists: overwrite` replaces the old one.");
            }
        }
    }

    fn no_append(&mut self) -> &'static str {
        self.notes.differ(
            "It appended to one file. Here each message gets a file of its own, with a suffix if the name is taken.",
        );
        "suffix"
    }

    fn file_name(&mut self, name: &str) -> String {
        let (mut template, mut rest) = (String::new(), name);
        while let Some(at) = rest.find('%') {
            let is_here = |(name, _): &(&str, &str)| {
                rest.get(at..at + name.len()).is_some_and(|it| it.eq_ignore_ascii_case(name))
            };
            let (found, replacement) = MACROS.into_iter().find(is_here).unwrap_or(("%", "%"));
            // A brace before a token would be read as part of it.
            template.extend([&rest[..at].replace('{', "{{'{'}}"), replacement]);
            rest = &rest[at + found.len()..];
        }
        if name.to_lowercase().contains(".tz%") {
            self.notes.differ("The time in its file name is UTC, where BizTalk's was the server's local time.");
        }
        if name.to_lowercase().contains("party") && name.contains('%') {
            self.notes.differ("There are no parties, so their macros stay in the file name as they are.");
        }
        template + &literal(rest)
    }
}

/// A Windows mask has only `*` and `?`, and its `*.*` also fits a name with no dot.
fn pattern(mask: &str) -> Option<String> {
    let glob = |character: char| if "[]{}".contains(character) { format!("[{character}]") } else { character.into() };
    (!["", "*", "*.*"].contains(&mask)).then(|| mask.chars().map(glob).collect())
}
