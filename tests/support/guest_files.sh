# shellcheck shell=bash
# Fetches Debian's kernel and busybox once, for the emulated machines: $cache/vmlinuz, and $cache/root for an initrd.
# Source it after utils/dependencies.sh.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/numa-guest
modules=(virtio_ring virtio virtio_pci_modern_dev virtio_pci_legacy_dev virtio_pci
         netfs fscache 9pnet 9pnet_virtio 9p)

prepare() {
  local work package module
  work=$(mktemp -d)
  chmod 777 "$work" # apt downloads as a user of its own
  [ "$EUID" != 0 ] || apt-get update -qq || true # the lists that are there may do
  package=$(apt-cache depends linux-image-amd64 | awk '/Depends: linux-image/ {print $2}')
  (cd "$work" && apt-get download -qq "$package" busybox-static && for deb in ./*.deb; do dpkg -x "$deb" files; done)
  mkdir -p "$cache/root/bin" "$cache/root/modules"
  find "$work/files" -name busybox -type f -executable -exec cp {} "$cache/root/bin/" \;
  for module in "${modules[@]}"; do
    find "$work/files" -name "$module.ko" -exec cp {} "$cache/root/modules/" \;
  done
  cp "$work"/files/boot/vmlinuz-* "$cache/vmlinuz"
  rm -rf "$work"
}
(
  lock_package_manager
  [ -f "$cache/vmlinuz" ] || prepare
) >&2
