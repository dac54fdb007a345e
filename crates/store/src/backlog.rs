//! How old each port's backlog is.

use model::{Id, Status};

use crate::sql::args;
use crate::{PortId, Result, Store};

impl Store {
    /// Each port's oldest waiting run, among those older than `before`. Only these are read, and so usually none.
    pub async fn oldest_waiting(&self, before: Id) -> Result<Vec<(PortId, Id)>> {
        let sql = "SELECT port_id, min(id) FROM pending WHERE id < ? AND status = ? GROUP BY port_id";
        let rows = self.readers.fetch(sql, args![before, Status::Waiting]).await?;
        rows.iter().map(|row| Ok((PortId(row.get(0)?), row.id(1)?))).collect()
    }
}
