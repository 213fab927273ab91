//! A real `nats-server` and a real SeaweedFS, on loopback.

use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{self, Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{LazyLock, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use object_store::aws::AmazonS3Builder;
use object_store::prefix::PrefixStore;
use object_store::{ObjectStore, ObjectStoreExt};
use tempfile::TempDir;

pub const NATS_PASSWORD: &str = "open/sesame";
pub const S3_BUCKET: &str = "fheather";
const S3_CREDENTIALS: [(&str, &str); 2] = [("AWS_ACCESS_KEY_ID", "tester"), ("AWS_SECRET_ACCESS_KEY", "open-barley")];

/// Waits for a condition. The limit is only there to end a test that has failed.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(300), "it never happened that {what}");
        thread::sleep(Duration::from_millis(50));
    }
}

/// The path of a program, from a script that installs it if need be.
pub fn find(line: &str) -> String {
    // Two tests must not install into one folder at once.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock();
    let mut words = line.split(' ');
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../scripts").join(words.next().unwrap());
    let output = Command::new(script).args(words).output().unwrap();
    assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

/// It is below the ports that the system hands out, so it stays free while a service restarts.
fn free_port() -> u16 {
    static TRIED: AtomicU32 = AtomicU32::new(0);
    let next = || (12_000 + (process::id() % 100 * 200 + TRIED.fetch_add(1, Ordering::Relaxed)) % 20_000) as u16;
    std::iter::repeat_with(next).find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}

pub struct NatsServer {
    folder: TempDir,
    port: u16,
    process: Option<Child>,
}

impl NatsServer {
    pub fn new() -> Self {
        let mut server = Self { folder: TempDir::new().unwrap(), port: free_port(), process: None };
        server.start();
        server
    }

    pub fn url(&self) -> String {
        format!("nats://tester:{}@127.0.0.1:{}", NATS_PASSWORD.replace('/', "%2F"), self.port)
    }

    pub fn start(&mut self) {
        static PROGRAM: LazyLock<String> = LazyLock::new(|| find("find-nats"));
        let mut command = Command::new(&*PROGRAM);
        command.args(["--jetstream", "--addr", "127.0.0.1", "--port", &self.port.to_string()]);
        command.args(["--user", "tester", "--pass", NATS_PASSWORD, "--store_dir"]).arg(self.folder.path());
        self.process = Some(command.stderr(Stdio::null()).spawn().unwrap());
        eventually("NATS listens", || TcpStream::connect(("127.0.0.1", self.port)).is_ok());
    }

    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            process.kill().unwrap();
            process.wait().unwrap();
        }
    }
}

impl Drop for NatsServer {
    fn drop(&mut self) {
        self.kill();
    }
}

/// It takes seconds to start, so the tests of a process share one, each under a prefix of its own.
pub struct S3Server {
    endpoint: String,
    /// A shell that ends SeaweedFS and removes its data when its input closes, as it does when this process ends.
    _keeper: Child,
}

pub static S3_SERVER: LazyLock<S3Server> = LazyLock::new(|| {
    let weed = find("find-runtime seaweedfs 4.18 weed");
    let folder = TempDir::new().unwrap().keep();
    let services = ["master", "volume", "filer", "s3"].map(|name| (name, free_port(), free_port()));
    let [(_, master, master_grpc), _, _, (_, s3, _)] = services;
    let script = r#""$@" >log 2>&1 & trap '' INT; read -r _; kill -9 $!; wait; rm -rf "$PWD" $SOCKETS"#;
    let mut command = Command::new("sh");
    command.args(["-c", script, "sh", &weed, "server", "-s3", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"]);
    command.args(["-master.telemetry=false", "-s3.port.iceberg=0", "-master.volumeSizeLimitMB=1024", "-volume.max=32"]);
    command.args(["-volume.minFreeSpace=0", "-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"]);
    for (name, port, grpc) in services {
        command.args([format!("-{name}.port={port}"), format!("-{name}.port.grpc={grpc}")]);
    }
    let sockets = services.map(|(name, _, grpc)| format!("/tmp/seaweedfs-{name}-grpc-{grpc}.sock"));
    command.env("TMPDIR", &folder).env("SOCKETS", sockets.join(" "));
    command.current_dir(&folder).envs(S3_CREDENTIALS).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    let server = S3Server { endpoint: format!("http://127.0.0.1:{s3}"), _keeper: command.spawn().unwrap() };
    eventually("SeaweedFS listens", || TcpStream::connect(("127.0.0.1", s3)).is_ok());

    // It listens some time before it can make a bucket, or has a volume to write to.
    eventually("SeaweedFS takes an object", || {
        let mut shell = Command::new(&weed);
        shell.env("TMPDIR", &folder).args(["shell", &format!("-master=127.0.0.1:{master}.{master_grpc}")]);
        let mut shell = shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let _ = writeln!(shell.stdin.take().unwrap(), "s3.bucket.create -name {S3_BUCKET}");
        shell.wait().unwrap();
        server.with_store("", async |store| store.put(&"probe".into(), vec![0; 1 << 20].into()).await).is_ok()
    });
    server
});

impl S3Server {
    /// With fixed credentials and an endpoint, a client asks no other address for either.
    pub fn variables(&self) -> [(&str, &str); 3] {
        [S3_CREDENTIALS[0], S3_CREDENTIALS[1], ("AWS_ENDPOINT_URL", &self.endpoint)]
    }

    pub fn access(&self) -> AmazonS3Builder {
        let set = |access: AmazonS3Builder, (name, value): (&str, &str)| {
            access.with_config(name.to_lowercase().parse().unwrap(), value)
        };
        self.variables().into_iter().fold(AmazonS3Builder::new(), set)
    }

    /// Works on the objects under `prefix`, on a thread of its own, since the caller's may be in a runtime.
    pub fn with_store<T: Send>(&self, prefix: &str, work: impl AsyncFnOnce(&dyn ObjectStore) -> T + Send) -> T {
        #[allow(deprecated, reason = "it is the server's provider")]
        let _ = async_nats::rustls::crypto::ring::default_provider().install_default();
        let store = self.access().with_bucket_name(S3_BUCKET).with_allow_http(true).build().unwrap();
        let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        thread::scope(|scope| {
            scope.spawn(|| runtime().block_on(work(&PrefixStore::new(store, prefix)))).join().unwrap()
        })
    }

    pub fn new_prefix(&self) -> String {
        static PREFIXES: AtomicU32 = AtomicU32::new(0);
        format!("tests/{}", PREFIXES.fetch_add(1, Ordering::Relaxed))
    }
}
