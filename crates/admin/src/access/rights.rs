//! Roles and permissions. Their serde forms are stored.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::plumbing::Problem;

const EVERY_APPLICATION: &str = "*";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Rights {
    /// May do everything, in every Application, and manages users and tokens.
    pub administrator: bool,
    /// By Application. One for `*` counts for all of them.
    pub grants: BTreeMap<String, Grant>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Grant {
    pub role: Role,
    /// May see the bodies of messages.
    #[serde(default)]
    pub bodies: bool,
    /// As a contributor, may change authentications and where they are sent.
    #[serde(default)]
    pub authentications: bool,
}

/// Each may do all that the one before may.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Sees the configuration and the runs.
    Viewer,
    /// Starts and stops ports, sets variables, and resumes, terminates and resends runs.
    Operator,
    /// Changes the configuration.
    Contributor,
}

/// What a call needs of its caller.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Need {
    Nothing,
    /// The call itself leaves out the Applications that the caller may not see.
    Login,
    Role(Role),
    Bodies(Role),
    Administrator,
}

impl Rights {
    pub fn administrator() -> Rights {
        Rights { administrator: true, grants: BTreeMap::new() }
    }

    /// All that these rights allow in one Application.
    pub fn grant(&self, application: &str) -> Option<Grant> {
        let everything =
            self.administrator.then_some(Grant { role: Role::Contributor, bodies: true, authentications: true });
        [everything, self.grants.get(application).copied(), self.grants.get(EVERY_APPLICATION).copied()]
            .into_iter()
            .flatten()
            .reduce(Grant::with)
    }

    /// The Applications that may be seen, or `None` for all of them.
    pub fn applications(&self) -> Option<Vec<String>> {
        (!self.administrator && !self.grants.contains_key(EVERY_APPLICATION))
            .then(|| self.grants.keys().cloned().collect())
    }

    pub fn add(&mut self, other: &Rights) {
        self.administrator |= other.administrator;
        for (application, grant) in &other.grants {
            self.grants.entry(application.clone()).and_modify(|own| *own = own.with(*grant)).or_insert(*grant);
        }
    }

    pub(crate) fn check(&self, need: Need, application: Option<&str>) -> Result<(), Problem> {
        // To someone with no grant, it is as if the Application did not exist.
        let grant =
            application.map(|name| self.grant(name).ok_or_else(|| bus::Error::no_application(name))).transpose()?;
        let allowed = match need {
            Need::Nothing | Need::Login => true,
            Need::Administrator => self.administrator,
            Need::Role(role) => grant.is_some_and(|grant| grant.role >= role),
            Need::Bodies(role) => grant.is_some_and(|grant| grant.role >= role && grant.bodies),
        };
        if allowed { Ok(()) } else { Err(Problem::forbidden(format!("this needs: {need}"))) }
    }
}

impl Grant {
    fn with(self, other: Grant) -> Grant {
        Grant {
            role: self.role.max(other.role),
            bodies: self.bodies || other.bodies,
            authentications: self.authentications || other.authentications,
        }
    }
}

impl fmt::Display for Need {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Need::Nothing => f.write_str("nothing"),
            Need::Login => f.write_str("login"),
            Need::Role(role) => role.serialize(f),
            Need::Bodies(role) => role.serialize(&mut *f).and_then(|()| f.write_str(", bodies")),
            Need::Administrator => f.write_str("administrator"),
        }
    }
}
