<network ipv6='yes'>
  <name>lab</name>
  <metadata><lab:owner xmlns:lab='urn:example:lab' team='qa'/></metadata>
  <bridge name='virbr%d' stp='off'/>
  <ip family='ipv6' address='FD00:0:0:1::1' prefix='64'>
    <dhcp><range start='fd00:0:0:1::0100' end='fd00:0:0:1::1ff'/></dhcp>
  </ip>
  <ip address='10.7.0.1' prefix='24'/>
  <route address='10.8.0.0' prefix='16' gateway='10.7.0.2'/>
</network>
