//go:build unix

package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

func TestServeFinishesRequestsAfterASignal(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	for signal, status := range map[os.Signal]int{syscall.SIGTERM: 0, os.Interrupt: exitInterrupted} {
		cmd := exec.CommandContext(t.Context(), "infer", "serve", "--model", "../../testdata/decoders/qwen2", "--port", "0", "--json")
		cmd.Env = append(os.Environ(), "INFER_API_KEY=secret")
		stdout, err := cmd.StdoutPipe()
		must(err)
		stderr, err := cmd.StderrPipe()
		must(err)
		must(cmd.Start())
		var ready struct{ URL string }
		must(json.NewDecoder(stdout).Decode(&ready))
		address, err := url.Parse(ready.URL)
		must(err)
		if address.Hostname() != "127.0.0.1" {
			t.Fatalf("listening on %s", address)
		}

		// The server asks for the body once it has begun on the request, and gets it only after the signal.
		const body = `{"messages": [{"role": "user", "content": "What is RISC-V?"}], "temperature": 0, "max_tokens": 4}`
		begin := func(key string) (net.Conn, string) {
			conn, err := net.Dial("tcp", address.Host)
			must(err)
			fmt.Fprintf(conn, "POST /v1/chat/completions HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer %s\r\n"+
				"Expect: 100-continue\r\nContent-Length: %d\r\n\r\n", key, len(body))
			line, err := bufio.NewReader(conn).ReadString('\n')
			must(err)
			return conn, line
		}
		stranger, refusal := begin("wrong")
		must(stranger.Close())
		conn, _ := begin("secret")
		must(cmd.Process.Signal(signal))
		for notes := bufio.NewScanner(stderr); !strings.HasPrefix(notes.Text(), "Finishing"); {
			if !notes.Scan() {
				t.Fatal("the server ended at once")
			}
		}
		fmt.Fprint(conn, body)
		answer, err := io.ReadAll(conn)
		must(err)
		must(conn.Close())
		err = cmd.Wait()
		if !strings.Contains(refusal, "401") || !strings.Contains(string(answer), `"content":"333er"`) || cmd.ProcessState.ExitCode() != status {
			t.Errorf("%v: a wrong key got %q, the right one %q, and the server ended with %v", signal, refusal, answer, err)
		}
	}
}
