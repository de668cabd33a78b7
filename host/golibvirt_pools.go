package host

import "github.com/digitalocean/go-libvirt"

func (g goLibvirt) Pools() Binding { return goPools(g) }

type goPools struct{ rpc *libvirt.Libvirt }

func poolHandle(p VM) libvirt.StoragePool { return libvirt.StoragePool{Name: p.Name, UUID: p.UUID} }

func (goPools) translated(err error) error { return translatedFor(libvirt.ErrNoStoragePool, err) }

func (g goPools) Version() (uint64, error)       { return goLibvirt(g).Version() }
func (g goPools) Lookup(name string) (VM, error) { return lookedUp(g, name) }

func (g goPools) List() ([]VM, error) {
	return listed(func(flags libvirt.ConnectListAllStoragePoolsFlags) (all []VM, _ error) {
		pools, _, err := g.rpc.ConnectListAllStoragePools(1, flags)
		for _, p := range pools {
			all = append(all, VM{Name: p.Name, UUID: p.UUID})
		}
		return all, err
	}, 0, libvirt.ConnectListStoragePoolsActive, libvirt.ConnectListStoragePoolsTransient)
}

func (g goPools) Dump(p VM, state State, _ bool) (string, error) {
	flags := map[State]libvirt.StorageXMLFlags{Inactive: libvirt.StorageXMLInactive}[state]
	xml, err := g.rpc.StoragePoolGetXMLDesc(poolHandle(p), flags)
	return xml, g.translated(err)
}

func (g goPools) Define(xml string) error {
	_, err := g.rpc.StoragePoolDefineXML(xml, 0)
	return g.translated(err)
}

func (g goPools) Undefine(p VM) error { return g.translated(g.rpc.StoragePoolUndefine(poolHandle(p))) }
func (g goPools) Start(p VM) error    { return g.translated(g.rpc.StoragePoolCreate(poolHandle(p), 0)) }
func (g goPools) MakeFolder(p VM) error {
	return g.translated(g.rpc.StoragePoolBuild(poolHandle(p), 0))
}

func (g goPools) Autostart(p VM) (bool, error) {
	on, err := g.rpc.StoragePoolGetAutostart(poolHandle(p))
	return on != 0, g.translated(err)
}

func (g goPools) SetAutostart(p VM, on bool) error {
	return g.translated(g.rpc.StoragePoolSetAutostart(poolHandle(p), switchOf(on)))
}
