//! What this process counts, for Prometheus. No label names a tenant or a key.

use std::sync::LazyLock;
use std::sync::atomic::AtomicU64;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

type Labelled<M> = Family<Vec<(&'static str, String)>, M>;

pub static METRICS: LazyLock<Metrics> = LazyLock::new(|| Metrics {
    requests: Family::default(),
    jobs: Family::default(),
    attempts: Family::default(),
    job_seconds: Histogram::new(exponential_buckets(0.05, 3.0, 11)),
    rotations: Counter::default(),
    batches: Counter::default(),
    key_preparations: Counter::default(),
    key_preparation_cpu_seconds: Counter::default(),
    key_cache_bytes: Gauge::default(),
    expansion_cpu_seconds: Counter::default(),
    expanded_keys_read: Counter::default(),
    storage_failures: Counter::default(),
});

pub struct Metrics {
    pub requests: Labelled<Counter>,
    pub jobs: Labelled<Gauge>,
    pub attempts: Labelled<Counter>,
    pub job_seconds: Histogram,
    pub rotations: Counter,
    pub batches: Counter,
    pub key_preparations: Counter,
    pub key_preparation_cpu_seconds: Counter<f64, AtomicU64>,
    pub key_cache_bytes: Gauge,
    pub expansion_cpu_seconds: Counter<f64, AtomicU64>,
    pub expanded_keys_read: Counter,
    pub storage_failures: Counter,
}

impl Metrics {
    pub fn count_attempt(&self, outcome: &str) {
        self.attempts.get_or_create(&vec![("outcome", outcome.into())]).inc();
    }

    /// The OpenMetrics text.
    pub fn text(&self) -> String {
        let mut all = Registry::with_prefix("fheather");
        all.register("requests", "HTTP requests answered", self.requests.clone());
        all.register("jobs", "Jobs on record, over all processes", self.jobs.clone());
        all.register("attempts", "Attempts at jobs that have ended here", self.attempts.clone());
        all.register("job_seconds", "From a job's arrival to its result", self.job_seconds.clone());
        all.register("rotations", "Rotations of the jobs that were done here", self.rotations.clone());
        all.register("batches", "Batches computed", self.batches.clone());
        all.register("key_preparations", "Key parts prepared", self.key_preparations.clone());
        all.register("key_preparation_cpu_seconds", "Their processor time", self.key_preparation_cpu_seconds.clone());
        all.register("key_cache_bytes", "Memory of prepared key parts", self.key_cache_bytes.clone());
        all.register(
            "expansion_cpu_seconds",
            "Processor time spent on expanding keys",
            self.expansion_cpu_seconds.clone(),
        );
        all.register("expanded_keys_read", "Expanded keys read back from disk", self.expanded_keys_read.clone());
        all.register("storage_failures", "Reads and writes that failed", self.storage_failures.clone());
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &all).expect("a string takes any text");
        text
    }
}
