#!/usr/bin/env bash
# usage: on_avx512.sh COMMAND PATH...
# Runs a shell command on an Ice Lake CPU that Bochs emulates, for machines without AVX-512: qemu has none. The machine
# holds these files and folders, and the libraries that they need, under their own paths. It has no network.
#
#   tests/ports/on_avx512.sh build/tests/test_kernels build/tests/test_kernels
#
# Needs Debian's bochs, bochs-term, bochsbios, vgabios, isolinux, syslinux-common, xorriso, cpio and busybox-static,
# and a Linux image: /vmlinuz, or the one that KERNEL names. Code runs some hundred times slower than natively.
set -euo pipefail
[ $# -ge 2 ] || { sed -n 2p "$0" | cut -c3- >&2; exit 2; }
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work"/root/{bin,proc,tmp} "$work/root$PWD" "$work/disc"

for path in "${@:2}"; do
  cp --recursive --dereference --parents "$(realpath --no-symlinks "$path")" "$work/root"
  { ldd "$path" 2>/dev/null || true; } | { grep -o '/[^ ]*' || true; } | xargs -r cp --dereference --parents -t "$work/root"
done
cp /bin/busybox "$work/root/bin"
cat >"$work/root/init" <<END
#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t proc proc /proc
cd '$PWD'
grep -q avx512_vnni /proc/cpuinfo && ( $1 )
echo "exit status \$?"
sleep 1
poweroff -f
END
chmod +x "$work/root/init"
(cd "$work/root" && find . | cpio --quiet --create --format=newc) >"$work/disc/initrd"

cp "${KERNEL:-/vmlinuz}" "$work/disc/linux"
cp /usr/lib/ISOLINUX/isolinux.bin /usr/lib/syslinux/modules/bios/ldlinux.c32 "$work/disc"
# Linux rejects the sizes that Bochs states for compacted register state, and would then turn AVX off.
echo "default linux initrd=initrd console=ttyS0,115200 quiet loglevel=0 mitigations=off cryptomgr.notests" \
  "clearcpuid=xsaves,xsavec,pku,fsrm" >"$work/disc/isolinux.cfg"
cd "$work"
xorriso -as mkisofs -quiet -b isolinux.bin -no-emul-boot -boot-load-size 4 -boot-info-table -o disc.iso disc 2>/dev/null

cat >bochsrc <<END
cpu: model=corei7_icelake_u, ips=200000000
memory: guest=1536, host=1536
ata0-master: type=cdrom, path=disc.iso, status=inserted
boot: cdrom
com1: enabled=1, mode=file, dev=console
display_library: term
sound: driver=dummy
log: log
END
# Debian's Bochs starts in its debugger. It draws on a terminal of its own, and stalls unless that is read.
echo continue >debugger
TERM=xterm stdbuf -oL bochs -q -f bochsrc -rc debugger </dev/null 2>&1 | while read -r line; do
  [[ $line =~ screen\ \"(.*)\" ]] || continue
  stty -F "${BASH_REMATCH[1]}" raw -echo
  cat "${BASH_REMATCH[1]}" >/dev/null 2>&1 &
done || true
tr -d '\r' <console
grep -q '^exit status 0' console
