//! An id that is itself personal data is stored as a keyed hash, so that its rows still meet.

use foldhash::HashSet;
use itertools::Itertools;
use rayon::prelude::*;
use ring::hmac;
use xxhash_rust::xxh3::xxh3_64;

use crate::{
    Error, Result,
    config::secret_in,
    model::{MaskingKey, Time, stand_in},
    store::{Transaction, online::Stored, tables::Purge},
    workbench::Workbench,
};

/// Holds a key that the workspace and its remote are not to hold.
const KEY_VARIABLE: &str = "FLIPSIDE_MASKING_KEY";
const HASH_BYTES: usize = 12;

#[derive(Clone, Copy)]
pub enum IdOf {
    Trace,
    User,
}

impl IdOf {
    /// All that an id may be stored as. The first is for one that is not stored yet.
    fn forms(self, id: &str, keys: &[hmac::Key]) -> Vec<String> {
        let (prefix, spelling) = match self {
            // A purge keeps only the stand-in, from which every machine can then work out its own form.
            Self::Trace => ("trace", stand_in(id)),
            Self::User => ("user", id.to_lowercase()),
        };
        let keyed =
            |key| format!("{prefix}-{}", hex(&hmac::sign(key, spelling.as_bytes()).as_ref()[..HASH_BYTES]));
        // Format 1 kept trace ids as they came, and hashed most personal user ids with no key.
        let unkeyed =
            matches!(self, Self::User).then(|| format!("user-{:016x}", xxh3_64(spelling.as_bytes())));
        keys.iter().map(keyed).chain(unkeyed).chain([id.to_owned()]).collect()
    }

    fn replace(self, stored: &Stored, keys: &[String], ids: Vec<&mut String>) -> Result<()> {
        let keys = signers(keys);
        let forms: Vec<_> = ids.par_iter().map(|id| self.forms(id, &keys)).collect();
        let sought: HashSet<&str> = forms.iter().flatten().map(String::as_str).collect();
        let in_use = match self {
            Self::Trace => stored.trace_ids_among(&sought)?,
            Self::User => stored.user_ids_among(&sought)?,
        };
        for (id, forms) in ids.into_iter().zip(&forms) {
            id.clone_from(forms.iter().find(|form| in_use.contains(*form)).unwrap_or(&forms[0]));
        }
        Ok(())
    }
}

fn keys_of(stored: &Stored) -> Result<Vec<String>> {
    Ok(secret_in(KEY_VARIABLE).into_iter().chain(stored.masking_keys()?).collect())
}

fn signers(keys: &[String]) -> Vec<hmac::Key> {
    keys.iter().map(|key| hmac::Key::new(hmac::HMAC_SHA256, key.as_bytes())).collect()
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).join("")
}

impl Workbench {
    /// Replaces those that are personal data. The first such id makes the workspace's key.
    pub(in crate::workbench) fn hide_ids<'a>(
        &self,
        transaction: &mut Transaction,
        of: IdOf,
        ids: impl IntoIterator<Item = &'a mut String>,
    ) -> Result<()> {
        let masker = &self.config.masking;
        let is_personal = |id: &&mut String| match of {
            IdOf::Trace => masker.is_personal_trace_id(id),
            IdOf::User => masker.is_personal(id),
        };
        let personal: Vec<_> = ids.into_iter().collect_vec().into_par_iter().filter(is_personal).collect();
        if personal.is_empty() {
            return Ok(());
        }
        let mut keys = keys_of(&transaction.stored())?;
        if keys.is_empty() {
            let mut key = [0; 32];
            getrandom::fill(&mut key).map_err(|cause| Error::new(format!("cannot make a key: {cause}")))?;
            transaction.append(&[MaskingKey { key: hex(&key), at: Time::now() }])?;
            keys.push(hex(&key));
        }
        of.replace(&transaction.stored(), &keys, personal)
    }

    /// What to store for a trace id. It may write, so it is not for use within a write.
    pub fn stored_id(&self, mut trace_id: String) -> Result<String> {
        if self.config.masking.is_personal_trace_id(&trace_id) {
            self.store.write(|transaction| self.hide_ids(transaction, IdOf::Trace, [&mut trace_id]))?;
        }
        Ok(trace_id)
    }

    /// Every id that a trace may be stored under: machines that had not synced yet had their own keys.
    pub fn trace_id_forms(&self, trace_id: &str) -> Result<Vec<String>> {
        if !self.config.masking.is_personal_trace_id(trace_id) {
            return Ok(vec![trace_id.into()]);
        }
        Ok(IdOf::Trace.forms(trace_id, &signers(&keys_of(&self.store.snapshot()?.stored())?)))
    }

    /// Further purges for the same traces, where a machine that had not synced yet used its own key.
    pub(in crate::workbench) fn purges_under_other_keys(&self) -> Result<Vec<Purge>> {
        let snapshot = self.store.snapshot()?;
        let keys = signers(&keys_of(&snapshot.stored())?);
        if keys.len() < 2 {
            return Ok(Vec::new());
        }
        let (purges, mut further) = (snapshot.purges()?, Vec::new());
        let named: HashSet<&String> = purges.iter().flat_map(|purge| &purge.trace_ids).collect();
        for purge in &purges {
            let forms = purge.trace_ids.iter().flat_map(|id| IdOf::Trace.forms(id, &keys));
            let forms = forms.filter(|form| !named.contains(&stand_in(form))).collect_vec();
            let in_use = snapshot.stored().trace_ids_among(&forms.iter().map(String::as_str).collect())?;
            let trace_ids = in_use.iter().map(|form| stand_in(form)).sorted().collect_vec();
            if !trace_ids.is_empty() {
                further.push(Purge {
                    only_app: purge.only_app.clone(),
                    trace_ids,
                    at: purge.at,
                    ..Purge::default()
                });
            }
        }
        Ok(further)
    }

    /// What to look a trace up by, given its id as production knows it.
    pub fn stored_trace_id(&self, trace_id: &str) -> Result<String> {
        let mut id = trace_id.to_owned();
        if self.config.masking.is_personal_trace_id(trace_id) {
            let snapshot = self.store.snapshot()?;
            IdOf::Trace.replace(&snapshot.stored(), &keys_of(&snapshot.stored())?, vec![&mut id])?;
        }
        Ok(id)
    }
}
