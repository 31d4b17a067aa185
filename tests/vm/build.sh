#!/bin/bash
# Makes, from Debian's packages, what a guest boots from and downloads: build.sh FOLDER, as root
set -euo pipefail

readonly out=$1 suite=trixie
readonly cloud_image=(
  linux-image-cloud-amd64 systemd-sysv systemd-resolved dbus udev kmod procps iproute2 e2fsprogs cloud-init netplan.io
  dhcpcd-base openssh-server sudo curl ca-certificates unattended-upgrades needrestart
)
cd "$out"

# Runs in the guest's file system. What the node script installs is set aside, for the mock to serve.
cat >finish.sh <<'END'
set -eu
mkdir -p /mirror/partial
apt-get --quiet --yes --option Dir::Cache::Archives=/mirror --download-only install containerd conntrack iptables
cd /mirror
rm -r partial lock
for package in *.deb; do
  name=$(echo "$package" | sed 's/%3a/-/')
  [ "$name" = "$package" ] || mv "$package" "$name"
  dpkg-deb --field "$name"
  printf 'Filename: ./%s\nSize: %s\nSHA256: %s\n\n' "$name" "$(stat -c %s "$name")" "$(sha256sum <"$name" | cut -c-64)"
done >Packages
cd /tmp
apt-get --quiet download containernetworking-plugins
dpkg-deb --extract containernetworking-plugins_*.deb plugins
tar --create --gzip --file=/mirror/cni-plugins.tgz --directory=plugins/usr/lib/cni ./bridge ./host-local ./loopback ./portmap
rm -r /tmp/* /etc/apt/sources.list.d
echo 'deb [trusted=yes] https://packages.example/ ./' >/etc/apt/sources.list

# Azure's images have such rules for its own disk controllers.
echo 'KERNEL=="vd?", ATTR{serial}=="lun0", SYMLINK+="disk/azure/data/by-lun/0"' >/etc/udev/rules.d/80-lun.rules
cat >/etc/systemd/system/agent.service <<'UNIT'
[Unit]
Description=Stands in for Azure's VM agent
Before=cloud-final.service

[Service]
LoadCredential=ca
LoadCredential=agent
ExecStartPre=cp %d/ca /etc/ssl/certs/ca-certificates.crt
ExecStart=python3 %d/agent
Restart=always

[Install]
WantedBy=multi-user.target
UNIT
systemctl enable agent systemd-networkd
ln -sf ../run/systemd/resolve/stub-resolv.conf /etc/resolv.conf
echo '/dev/vda / ext4 defaults 0 1' >/etc/fstab
END

# shellcheck disable=SC2016
mmdebstrap --variant=apt --include="${cloud_image[*]}" \
  --essential-hook='mkdir -p "$1/etc/apt/sources.list.d"' \
  --customize-hook='copy-in finish.sh /tmp' \
  --customize-hook='cp --remove-destination /etc/resolv.conf "$1/etc/resolv.conf"; chroot "$1" sh /tmp/finish.sh' \
  --customize-hook='copy-out /mirror .' \
  --customize-hook='download /vmlinuz kernel' --customize-hook='download /initrd.img initrd' \
  --customize-hook='rm -r "$1/mirror" "$1"/var/lib/apt/lists/*; : >"$1/etc/machine-id"' \
  --customize-hook='unshare --mount sh -c "mount --bind $1 /mnt && mke2fs -q -F -t ext4 -d /mnt disk.raw 16G"' \
  --skip=download/empty "$suite" /dev/null

# Every container image starts from this layer.
# shellcheck disable=SC2016
mmdebstrap --variant=extract --include='base-files busybox iptables conntrack etcd-server' \
  --dpkgopt='path-exclude=/usr/share/*' "$suite" base.tar
