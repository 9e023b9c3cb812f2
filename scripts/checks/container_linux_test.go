package checks

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const (
	riscv64Magic = "7f454c460201010000000000000000000200f300"
	arm64Magic   = "7f454c460201010000000000000000000200b700"
)

// The ways in which container.sh can end.
const (
	direct  = "--entrypoint /infer localhost/infer:riscv64 info"
	mounted = "/static:/qemu:ro --entrypoint /qemu localhost/infer:riscv64 /infer info"
	advice  = "qemu-user-static"
)

// host is a machine's emulators. Each is "static", "dynamic" or a file that is not there.
type host struct {
	status string // of binfmt_misc as a whole
	entry  entry
	onPath string
}

type entry struct{ name, state, emulator, flags, magic string }

func TestContainerGetsAnEmulatorThatCanStartInIt(t *testing.T) {
	for name, c := range map[string]struct {
		host host
		want string
	}{
		"static with F":          {host{"enabled", entry{"qemu-riscv64", "enabled", "static", "POF", riscv64Magic}, "dynamic"}, direct},
		"another name":           {host{"enabled", entry{"riscv64", "enabled", "static", "F", riscv64Magic}, "absent"}, direct},
		"from another container": {host{"enabled", entry{"qemu-riscv64", "enabled", "absent", "POCF", riscv64Magic}, "absent"}, direct},
		"static without F":       {host{"enabled", entry{"qemu-riscv64", "enabled", "static", "PO", riscv64Magic}, "static"}, mounted},
		"dynamic with F":         {host{"enabled", entry{"qemu-riscv64", "enabled", "dynamic", "POF", riscv64Magic}, "static"}, mounted},
		"Debian 12's qemu-user":  {host{"enabled", entry{"qemu-riscv64", "enabled", "dynamic", "PO", riscv64Magic}, "dynamic"}, advice},
		"entry turned off":       {host{"enabled", entry{"qemu-riscv64", "disabled", "static", "F", riscv64Magic}, "static"}, mounted},
		"all turned off":         {host{"disabled", entry{"qemu-riscv64", "enabled", "static", "F", riscv64Magic}, "static"}, mounted},
		"another architecture":   {host{"enabled", entry{"qemu-aarch64", "enabled", "static", "F", arm64Magic}, "absent"}, advice},
		"no binfmt_misc":         {host{onPath: "static"}, mounted},
	} {
		t.Run(name, func(t *testing.T) {
			cmd := exec.CommandContext(t.Context(), "../container.sh", "--read-only", "info")
			cmd.Env = c.host.install(t)
			output, err := cmd.CombinedOutput()
			if !strings.Contains(string(output), c.want) || (err != nil) != (c.want == advice) {
				t.Errorf("want %q, got %v and:\n%s", c.want, err, output)
			}
		})
	}
}

func TestBuildahIsToldWhereToCompile(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), "../container.sh", "info")
	cmd.Env = append(host{onPath: "static"}.install(t), "ENGINE=buildah")
	output, err := cmd.CombinedOutput()
	if err != nil || !strings.Contains(string(output), "--build-arg BUILDPLATFORM=linux/x86_64") {
		t.Errorf("got %v and:\n%s", err, output)
	}
}

// install makes the host in a folder, with engines that print their arguments, and returns its environment.
func (h host) install(t *testing.T) []string {
	dir := t.TempDir()
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	_, err := os.Stat("../container.sh") // so that go test does not reuse a result once the script has changed
	check(err)
	write := func(name, content string) {
		check(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		check(os.WriteFile(filepath.Join(dir, name), []byte(content), 0o755))
	}
	for _, engine := range []string{"docker", "buildah"} {
		write("bin/"+engine, "#!/bin/sh\necho \"$@\"\n")
	}
	write("bin/uname", "#!/bin/sh\nif [ \"$1\" = -s ]; then echo Linux; else echo x86_64; fi\n")
	for _, tool := range []string{"bash", "dirname", "grep", "ldd", "mkdir", "realpath", "sed"} {
		path, err := exec.LookPath(tool)
		check(err)
		check(os.Symlink(path, filepath.Join(dir, "bin", tool)))
	}
	write("static", "needs no libraries")
	check(os.Symlink("bin/bash", filepath.Join(dir, "dynamic")))
	check(os.Symlink("../"+h.onPath, filepath.Join(dir, "bin/qemu-riscv64")))
	if h.status != "" {
		e := h.entry
		write("binfmt/status", h.status+"\n")
		write("binfmt/"+e.name, fmt.Sprintf("%s\ninterpreter %s/%s\nflags: %s\noffset 0\nmagic %s\n", e.state, dir, e.emulator, e.flags, e.magic))
	}
	return []string{"PATH=" + dir + "/bin", "HOME=" + dir, "BINFMT_MISC=" + dir + "/binfmt"}
}
