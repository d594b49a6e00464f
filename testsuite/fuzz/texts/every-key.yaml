version: 1
default_type: tenant
user_designs_on_regions: {partitions: [lab], accounts: [a], groups: [g]}
snapshot_dir: /s/%u
snapshot_days: 3
hide_devices: false
plain_nodes: p1
exclusive_takes_boards: true
metrics_interval: 30
history_dir: /h
partitions: {lab: {default_gres: "fpga:tenant:all"}}
actions: {flash: {program: [/bin/flash, "{address}"], arguments: [a, b], models: [m]}}
models:
  m: &m {backend: emulator, regions: [small, large], gres_type: big, shell: [video], clean: between_users,
         probe_interval: 9, max_temperature: 80, emulator: {hardware_dir: /hw, device_dir: /dev}}
  n: {<<: *m, shell: audio, own_type: true, part: xc7z020, region_frames: [200, "0x201"]}
  c: {backend: command, scrub: none, restore: [/bin/r], command: {program: /bin/c, operations: [reset], settings: {k: v}}}
  s: {backend: command, scrub: none, command: {program: /bin/c}, switch: [/bin/s, "{shell}", "{image}"], shell_wait: 5,
      shells: {a: {shell: [a1], features: [f], image: /a.bin}, b: {image: /b.bin}}, ports: 2, keep_design: 0}
  j: {backend: jtag, part: xc7a35t, idcode: "0x0362d093", scrub: none, jtag: {board: arty, frequency: 6000000, index: 1}}
nodes:
- names: ["n[01-02,7]", x]
  boards:
  - {model: m, address: "3b:00.0", extra_devices: [usb:AB12, /dev/ttyUSB0]}
  - {model: n, address: "3c:00.0"}
  - {model: c, address: acl0}
pools:
  lab:
    model: c
    nodes: [x, y]
    grace: 9
    probed_by: x
    confine: board
    probe: [/bin/ping, "{address}"]
    properties: {port: "50{slot}"}
    devices: "/dev/{board}.{slot}"
    mounts: [/opt, {source: "/s/{port}", target: "/t/{slot}", read_only: true}]
    boards: [{name: a, slots: 2, properties: {address: 10.0.0.1}}, {name: b, nodes: x, properties: {address: h}}]
catalog: {fft: /d/fft.rbf}
fabric:
  timeout: 30
  bridge:
    namespace: ports
    interface: "{unit}p{port}"
    trunk: {namespace: "/run/{node}", interface: eth1, group: 239.1.2.3}
  device: {driver: imex, directory: /dev/imex, gres: [gpu]}
