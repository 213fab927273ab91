//! Where a sandbox's servers keep things: in its folder `data`, or in NATS and S3.

use std::fs;
use std::sync::{Mutex, MutexGuard};

use futures_util::TryStreamExt;
use object_store::{ObjectStore, ObjectStoreExt};
use walkdir::WalkDir;

use crate::sandbox::Sandbox;
use crate::services::{NatsServer, S3_BUCKET, S3_SERVER};

/// Makes two tests of each `fn(Sandbox)`: `embedded::NAME` and `shared::NAME`.
macro_rules! on_both {
    ($($test:ident),+ $(,)?) => {
        mod embedded {
            $(#[test] fn $test() { super::$test(crate::sandbox::Sandbox::new()) })+
        }
        #[cfg(unix)]
        mod shared {
            $(#[test] fn $test() { super::$test(crate::sandbox::Sandbox::shared()) })+
        }
    };
}
pub(crate) use on_both;

pub struct Shared {
    nats: Mutex<NatsServer>,
    prefix: String,
}

impl Shared {
    pub fn nats(&self) -> MutexGuard<'_, NatsServer> {
        self.nats.lock().unwrap()
    }

    pub fn objects_url(&self) -> String {
        format!("s3://{S3_BUCKET}/{}", self.prefix)
    }

    fn with_store<T: Send>(&self, work: impl AsyncFnOnce(&dyn ObjectStore) -> object_store::Result<T> + Send) -> T {
        S3_SERVER.with_store(&self.prefix, work).unwrap()
    }
}

impl Sandbox {
    /// Its servers use a NATS server of its own, and a prefix of its own in S3.
    pub fn shared() -> Self {
        let mut sandbox = Self::new();
        sandbox.shared = Some(Shared { prefix: S3_SERVER.new_prefix(), nats: Mutex::new(NatsServer::new()) });
        sandbox
    }

    /// The flags that tell a process where things are.
    pub fn storage_flags(&self) -> String {
        let flags = |shared: &Shared| format!("--nats {} --objects {}", shared.nats().url(), shared.objects_url());
        self.shared.as_ref().map_or("--data data".into(), flags)
    }

    /// The names of the objects under `folder`, in order.
    pub fn objects(&self, folder: &str) -> Vec<String> {
        let mut names: Vec<String> = match &self.shared {
            Some(shared) => shared.with_store(async |store| {
                store.list(Some(&folder.into())).map_ok(|object| object.location.into()).try_collect().await
            }),
            None => {
                let root = self.path("data/objects");
                let files = WalkDir::new(root.join(folder)).into_iter().flatten().filter(|f| f.file_type().is_file());
                files.map(|file| file.path().strip_prefix(&root).unwrap().to_str().unwrap().into()).collect()
            }
        };
        names.sort();
        names
    }

    pub fn read_object(&self, name: &str) -> Vec<u8> {
        match &self.shared {
            Some(shared) => shared.with_store(async |store| store.get(&name.into()).await?.bytes().await).into(),
            None => fs::read(self.path("data/objects").join(name)).unwrap(),
        }
    }

    pub fn write_object(&self, name: &str, bytes: Vec<u8>) {
        match &self.shared {
            Some(shared) => drop(shared.with_store(async |store| store.put(&name.into(), bytes.into()).await)),
            None => fs::write(self.path("data/objects").join(name), bytes).unwrap(),
        }
    }
}
