<domain type='kvm'>
  <name>vdi</name>
  <memory unit='GiB'>4</memory>
  <os><type machine='pc'>hvm</type></os>
  <devices>
    <graphics type='spice' port='-1' tlsPort='-1' defaultMode='any' passwd='pw' passwdValidTo='2030-01-01T00:00:00'><channel name='main' mode='insecure'/><channel name='record' mode='any'/><streaming mode='filter'/><playback compression='on'/></graphics>
    <graphics type='vnc' socket='/run/vdi.sock'/>
    <video><model type='qxl' vram='32768' heads='2'/></video>
    <video><model type='qxl'/></video>
    <smartcard mode='passthrough' type='spicevmc'/>
    <channel type='spicevmc'><target type='virtio'/></channel>
    <redirdev bus='usb' type='spicevmc'/>
    <redirfilter><usbdev class='0x08' allow='yes'/><usbdev allow='no'/></redirfilter>
    <hub type='usb'/>
    <sound model='ac97'/>
    <input type='tablet'/>
  </devices>
</domain>
