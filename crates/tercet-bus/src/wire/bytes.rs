//! Bytes in JSON: `"text"` or `{"base64": "…"}`.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// It is cheap to clone, and is written as text if it is UTF-8.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Bytes(Arc<Vec<u8>>);

impl From<Vec<u8>> for Bytes {
    fn from(bytes: Vec<u8>) -> Self {
        Self(Arc::new(bytes))
    }
}

impl From<Bytes> for Vec<u8> {
    fn from(bytes: Bytes) -> Self {
        Arc::unwrap_or_clone(bytes.0)
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl Bytes {
    fn in_base64(&self) -> impl Serialize {
        BTreeMap::from([("base64", BASE64_STANDARD.encode(&**self))])
    }
}

/// Always base64, which is quicker than text with many escapes, and whose size is known beforehand.
pub(super) fn encoded<S: Serializer>(bytes: &Option<Bytes>, serializer: S) -> Result<S::Ok, S::Error> {
    bytes.as_ref().map(Bytes::in_base64).serialize(serializer)
}

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match str::from_utf8(self) {
            Ok(text) => serializer.serialize_str(text),
            Err(_) => self.in_base64().serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(EitherForm)
    }
}

struct EitherForm;

impl<'de> Visitor<'de> for EitherForm {
    type Value = Bytes;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(r#"text or {"base64": text}"#)
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Bytes, E> {
        Ok(Vec::from(text).into())
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Bytes, A::Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Encoded<'a> {
            #[serde(borrow)]
            base64: std::borrow::Cow<'a, str>,
        }
        let Encoded { base64 } = Encoded::deserialize(serde::de::value::MapAccessDeserializer::new(map))?;
        BASE64_STANDARD
            .decode(&*base64)
            .map(Bytes::from)
            .map_err(|error| Error::custom(format!("base64: {error}")))
    }
}
