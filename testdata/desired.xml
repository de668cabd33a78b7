<domain type='qemu' xmlns:qemu='http://libvirt.org/schemas/domain/qemu/1.0'>
  <name>node-1</name>
  <memory unit='GiB'>8</memory>
  <os>
    <type machine='q35'>hvm</type>
  </os>
  <devices>
    <disk type='file'>
      <driver cache='none'/>
      <target dev='vda'/>
    </disk>
  </devices>
  <qemu:commandline>
    <qemu:arg value='-no-reboot'/>
  </qemu:commandline>
</domain>
