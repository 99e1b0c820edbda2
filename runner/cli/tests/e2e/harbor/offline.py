"""Harbor's Docker environment, for an engine that cannot pull its firewall's image.

A container that asks for no network gets Docker's `none`, where Harbor would refuse its task.
"""

from pathlib import Path

from harbor.environments.docker import docker


class Environment(docker.DockerEnvironment):
    @property
    def capabilities(self):
        return super().capabilities.model_copy(update={"disable_internet": True})

    @property
    def _docker_compose_paths(self):
        paths = super()._docker_compose_paths
        is_closed = self.network_policy.network_mode == docker.NetworkMode.NO_NETWORK
        if is_closed and not self._enable_egress_control:
            paths.append(
                Path(docker.__file__).with_name("docker-compose-no-network.yaml")
            )
        return paths
