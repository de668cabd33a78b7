<domain type='kvm'>
  <name>legacy</name>
  <memory unit='MB'>500</memory>
  <os><type arch='i686'>hvm</type><loader>/usr/share/seabios/bios-256k.bin</loader><bootmenu enable='yes' timeout='3000'/></os>
  <clock offset='variable' adjustment='+3600'/>
  <devices>
    <disk device='floppy'><source file='/srv/dos.img'/><target dev='fda'/></disk>
    <disk><source file='/srv/c.img'/><target dev='hda'/><geometry cyls='1024' heads='16' secs='63'/></disk>
    <interface type='user'><model type='ne2k_pci'/></interface>
    <parallel type='null'/>
    <sound model='sb16'/>
    <graphics type='vnc' port='5905' passwd='secret'/>
    <video><model type='vga' vram='9216'/></video>
  </devices>
</domain>
