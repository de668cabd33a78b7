<domain type='kvm'>
  <name>grow</name>
  <maxMemory slots='16' unit='GiB'>32</maxMemory>
  <memory unit='GiB'>4</memory>
  <memtune><hard_limit unit='G'>40</hard_limit></memtune>
  <vcpu>4</vcpu>
  <os><type machine='q35'>hvm</type></os>
  <features><acpi/></features>
  <cpu><numa><cell id='1' cpus='2-3' memory='2097152'/><cell id='0' cpus='0-1' memory='2' unit='G'/></numa></cpu>
  <devices>
    <memory model='dimm'><target><size unit='MiB'>512</size><node>0</node></target></memory>
    <vsock><cid auto='yes'/></vsock>
  </devices>
</domain>
