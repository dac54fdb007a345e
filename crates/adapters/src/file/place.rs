//! Writing one file: under a hidden name first, then renamed into place.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use bytes::Bytes;
use model::adapter::{SendError, Trouble};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::files::{Existing, Files, is_lost, short, with_suffix};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum IfExists {
    /// Keep both: the new file gets a suffix before its extension.
    #[default]
    Suffix,
    /// Fail the run.
    Fail,
    /// Replace the old file.
    Overwrite,
}

pub(crate) struct Placement<F> {
    pub files: F,
    pub path: PathBuf,
    pub bytes: Bytes,
    /// The same on every attempt. The temporary name and the suffix come from it, so a repeat finds both again.
    pub key: Uuid,
    pub if_exists: IfExists,
    /// Whether every message of the port goes to this folder, so that its trouble speaks for all.
    pub one_folder: bool,
    /// Whether no other message can have this name.
    pub name_is_unique: bool,
}

impl<F: Files> Placement<F> {
    /// Returns where the file is.
    pub async fn place(&self, repeat: bool) -> Result<PathBuf, SendError> {
        let folder = self.path.parent().unwrap_or(&self.path);
        let temporary = temporary(folder, self.key);
        let unwritten = if self.one_folder { Trouble::Unreachable } else { Trouble::Passing };
        self.files.enter(folder).await.map_err(|error| self.failure(unwritten, &error))?;
        let earlier = match if repeat { self.find_earlier().await } else { Ok(None) } {
            Err(error) if is_lost(&error) => return Err(self.failure(unwritten, &error)),
            found => found.ok().flatten(),
        };
        if F::APPEARS_WHOLE {
            return match earlier {
                Some(path) => Ok(path),
                None => self.write_at_once().await.map_err(|error| {
                    self.failure(
                        if error.kind() == ErrorKind::PermissionDenied { unwritten } else { Trouble::Passing },
                        &error,
                    )
                }),
            };
        }
        let wrote = earlier.is_none();
        let placed = match earlier {
            Some(path) => Ok(path),
            None => match self.files.write(&temporary, self.bytes.clone(), self.key).await {
                Ok(()) => self.rename(&temporary).await.map_err(|error| self.failure(Trouble::Passing, &error)),
                Err(error) => Err(self.failure(unwritten, &error)),
            },
        };
        if placed.is_err() || !wrote {
            let _absent = self.files.remove(&temporary).await;
        }
        let path = placed?;
        self.files.sync(folder).await.map_err(|error| self.failure(Trouble::Passing, &error))?;
        Ok(path)
    }

    async fn write_at_once(&self) -> io::Result<PathBuf> {
        let written = match self.if_exists {
            IfExists::Overwrite => self.files.write(&self.path, self.bytes.clone(), self.key).await,
            _ => self.files.write_new(&self.path, self.bytes.clone(), self.key).await,
        };
        match written {
            Err(error) if error.kind() == ErrorKind::AlreadyExists && self.if_exists == IfExists::Suffix => {
                self.files.write(&self.suffixed(), self.bytes.clone(), self.key).await.map(|()| self.suffixed())
            }
            written => written.map(|()| self.path.clone()),
        }
    }

    async fn rename(&self, temporary: &Path) -> io::Result<PathBuf> {
        let renamed = match self.if_exists {
            IfExists::Overwrite => self.files.rename(temporary, &self.path, Existing::Replace).await,
            _ if self.name_is_unique => self.files.rename(temporary, &self.path, Existing::Keep).await,
            _ => self.files.rename_contested(temporary, &self.path).await,
        };
        match renamed {
            Err(error) if error.kind() == ErrorKind::AlreadyExists && self.if_exists == IfExists::Suffix => {
                self.files.rename(temporary, &self.suffixed(), Existing::Replace).await.map(|()| self.suffixed())
            }
            renamed => renamed.map(|()| self.path.clone()),
        }
    }

    /// The file that an earlier attempt wrote. Equal bytes alone prove nothing, since two messages may be alike.
    async fn find_earlier(&self) -> io::Result<Option<PathBuf>> {
        match self.files.stamp(&self.suffixed()).await {
            Ok(_) => return Ok(Some(self.suffixed())),
            Err(error) if is_lost(&error) => return Err(error),
            Err(_) => {}
        }
        let is_ours = match self.files.key(&self.path).await? {
            Some(key) => key == self.key,
            None => self.name_is_unique && self.files.read(&self.path, self.bytes.len() as u64).await? == self.bytes,
        };
        Ok(is_ours.then(|| self.path.clone()))
    }

    fn suffixed(&self) -> PathBuf {
        with_suffix(&self.path, &short(self.key))
    }

    fn failure(&self, otherwise: Trouble, error: &io::Error) -> SendError {
        let path = self.files.show(&self.path);
        let trouble = match error.kind() {
            ErrorKind::AlreadyExists if self.if_exists == IfExists::Fail && otherwise == Trouble::Passing => {
                return SendError::new(Trouble::Permanent, format!("{path} already exists, and `if_exists` is `fail`"));
            }
            ErrorKind::InvalidInput
            | ErrorKind::InvalidFilename
            | ErrorKind::IsADirectory
            | ErrorKind::FileTooLarge => Trouble::Permanent,
            ErrorKind::NotConnected => Trouble::Unreachable,
            _ => otherwise,
        };
        SendError::new(trouble, format!("{path} cannot be written: {error}"))
    }
}

/// Writes and removes a hidden, empty file.
pub(super) async fn probe(files: &impl Files, folder: &Path) -> Result<(), String> {
    let key = Uuid::new_v4();
    let path = temporary(folder, key);
    let probe = async {
        files.enter(folder).await?;
        files.write(&path, Bytes::new(), key).await?;
        files.remove(&path).await
    };
    probe.await.map_err(|error| format!("{} cannot be written: {error}", files.show(folder)))
}

fn temporary(folder: &Path, key: Uuid) -> PathBuf {
    folder.join(format!(".wharf-{}.tmp", key.simple()))
}
