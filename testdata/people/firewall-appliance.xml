<domain type='kvm'>
  <name>fw</name>
  <memory unit='GB'>2</memory>
  <currentMemory unit='GB'>1</currentMemory>
  <vcpu current='1'>2</vcpu>
  <os><type machine='q35'>hvm</type></os>
  <features><acpi/></features>
  <on_crash>coredump-restart</on_crash>
  <devices>
    <interface type='bridge' trustGuestRxFilters='yes'><source bridge='wan'/><target dev='fw-wan'/><model type='virtio'/><link state='up'/><driver name='vhost' queues='1'/><rom bar='off'/></interface>
    <interface type='network'><source network='lan' portgroup='trunk'/><model type='virtio'/><filterref filter='clean-traffic'><parameter name='IP' value='10.0.0.2'/><parameter name='IP' value='10.0.0.1'/></filterref></interface>
    <interface type='mcast'><source address='230.0.0.1' port='5558'/></interface>
    <serial type='tcp'><source mode='bind' host='127.0.0.1' service='4555'/><protocol type='telnet'/></serial>
    <watchdog model='i6300esb'/>
    <panic/>
  </devices>
</domain>
