use serde::Deserialize;

/// What Podman says of the things that verger needs.
#[derive(Debug, Default)]
pub struct Host {
    pub podman_version: String,
    pub runtime: String,
    pub storage_driver: String,
    /// How many user ids a container can have.
    pub user_ids: u64,
    pub cgroup_version: String,
    pub cgroup_manager: String,
    pub cgroup_controllers: Vec<String>,
}

impl Host {
    /// Rootless Podman enforces a limit only on cgroups v2, with its controller delegated to the user
    /// by systemd. Under any other manager it lists controllers that it cannot write to.
    pub fn enforces(&self, controller: &str) -> bool {
        self.cgroup_version == "v2"
            && self.cgroup_manager == "systemd"
            && self.cgroup_controllers.iter().any(|name| name == controller)
    }

    pub(super) fn from_info(Info { host, store, version }: Info) -> Self {
        Self {
            podman_version: version.version,
            runtime: host.oci_runtime.name,
            storage_driver: store.graph_driver_name,
            user_ids: host.id_mappings.uidmap.iter().flatten().map(|range| range.size).sum(),
            cgroup_version: host.cgroup_version,
            cgroup_manager: host.cgroup_manager,
            cgroup_controllers: host.cgroup_controllers.unwrap_or_default(),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Info {
    host: HostInfo,
    store: StoreInfo,
    version: VersionInfo,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct HostInfo {
    cgroup_version: String,
    cgroup_manager: String,
    cgroup_controllers: Option<Vec<String>>,
    oci_runtime: Runtime,
    id_mappings: IdMappings,
}

#[derive(Default, Deserialize)]
struct Runtime {
    name: String,
}

#[derive(Default, Deserialize)]
struct IdMappings {
    uidmap: Option<Vec<IdRange>>,
}

#[derive(Deserialize)]
struct IdRange {
    size: u64,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct StoreInfo {
    graph_driver_name: String,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct VersionInfo {
    version: String,
}
