<?xml version='1.0' encoding='UTF-8'?>
<domain type='kvm' id='3'>
  <name>Windows 11</name>
  <description/>
  <metadata><vmtemplate xmlns="unraid" name="Windows 11" icon="windows11.png" os="windowstpm"/></metadata>
  <memory unit='KiB'>16777216</memory>
  <currentMemory unit='KiB'>16777216</currentMemory>
  <memoryBacking><nosharepages/></memoryBacking>
  <vcpu placement='static'>4</vcpu>
  <cputune><vcpupin vcpu='0' cpuset='2'/><vcpupin vcpu='1' cpuset='10'/><vcpupin vcpu='2' cpuset='3'/><vcpupin vcpu='3' cpuset='11'/></cputune>
  <resource><partition>/machine</partition></resource>
  <os>
    <type arch='x86_64' machine='pc-i440fx-7.1'>hvm</type>
    <loader readonly='yes' type='pflash'>/usr/share/qemu/ovmf-x64/OVMF_CODE-pure-efi-tpm.fd</loader>
    <nvram>/etc/libvirt/qemu/nvram/w11_VARS-pure-efi-tpm.fd</nvram>
  </os>
  <features><acpi/><apic/><hyperv><relaxed state='on'/><vapic state='on'/><spinlocks state='on' retries='8191'/><vendor_id state='on' value='none'/></hyperv></features>
  <cpu mode='host-passthrough' check='none' migratable='on'><topology sockets='1' dies='1' cores='2' threads='2'/><cache mode='passthrough'/><feature policy='require' name='topoext'/></cpu>
  <clock offset='localtime'><timer name='hypervclock' present='yes'/><timer name='hpet' present='no'/></clock>
  <on_crash>restart</on_crash>
  <devices>
    <disk type='file' device='disk'><driver name='qemu' type='raw' cache='writeback'/><source file='/mnt/user/domains/w11/vdisk1.img' index='2'/><backingStore/><target dev='hdc' bus='virtio'/><serial>vdisk1</serial><boot order='1'/><alias name='virtio-disk2'/></disk>
    <controller type='usb' index='0' model='ich9-ehci1'><alias name='usb'/><address type='pci' domain='0x0000' bus='0x00' slot='0x07' function='0x7'/></controller>
    <controller type='usb' index='0' model='ich9-uhci1'><alias name='usb'/><master startport='0'/><address type='pci' domain='0x0000' bus='0x00' slot='0x07' function='0x0' multifunction='on'/></controller>
    <interface type='bridge'><mac address='52:54:00:7e:11:22'/><source bridge='br0'/><target dev='vnet2'/><model type='virtio-net'/><alias name='net0'/></interface>
    <serial type='pty'><source path='/dev/pts/0'/><target type='isa-serial' port='0'><model name='isa-serial'/></target><alias name='serial0'/></serial>
    <console type='pty' tty='/dev/pts/0'><source path='/dev/pts/0'/><target type='serial' port='0'/><alias name='serial0'/></console>
    <channel type='unix'><source mode='bind' path='/var/lib/libvirt/qemu/channel/target/domain-3-Windows 11/org.qemu.guest_agent.0'/><target type='virtio' name='org.qemu.guest_agent.0' state='connected'/><alias name='channel0'/></channel>
    <tpm model='tpm-tis'><backend type='emulator' version='2.0' persistent_state='yes'/><alias name='tpm0'/></tpm>
    <graphics type='vnc' port='5900' autoport='yes' websocket='5700' listen='0.0.0.0' keymap='en-us'><listen type='address' address='0.0.0.0'/></graphics>
    <memballoon model='none'/>
  </devices>
  <seclabel type='dynamic' model='dac' relabel='yes'><label>+0:+100</label><imagelabel>+0:+100</imagelabel></seclabel>
</domain>
