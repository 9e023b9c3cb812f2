//go:build linux

package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// server is the process under test.
type server struct {
	process *exec.Cmd
	url     string
	client  *http.Client
	// answers has what each good request gets from an otherwise idle server.
	answers []string
}

func startServer(program string) (*server, error) {
	process := exec.Command(program, "serve", "--host", "127.0.0.1", "--port", "0", "--json", "--threads", "1",
		"--max-requests", "16", "--max-body", "1", "--model", "testdata/decoders/qwen2",
		"--model", "testdata/encoders/sentence-mean", "--model", "testdata/encoders/bert-ranks")
	process.Env, process.Stderr = append(os.Environ(), "INFER_API_KEY="), os.Stderr
	process.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	stdout, err := process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := process.Start(); err != nil {
		return nil, err
	}
	transport := &http.Transport{ExpectContinueTimeout: time.Minute, MaxIdleConnsPerHost: *clients}
	s := &server{process: process, client: &http.Client{Timeout: time.Minute, Transport: transport}}
	var ready struct{ URL string }
	if err := json.NewDecoder(stdout).Decode(&ready); err != nil {
		s.kill()
		return nil, fmt.Errorf("the server did not start: %w", err)
	}
	s.url = ready.URL
	return s, nil
}

func (s *server) kill() { _ = s.process.Process.Kill() } // it may have ended already

type footprint struct{ goroutines, inFlight, heap, resident int }

func (f footprint) String() string {
	return fmt.Sprintf("%d goroutines, %d requests, heap %.1f MiB, resident %.1f MiB",
		f.goroutines, f.inFlight, float64(f.heap)/(1<<20), float64(f.resident)/(1<<20))
}

func (s *server) measure() (footprint, error) {
	s.client.CloseIdleConnections()
	time.Sleep(time.Second)
	response, err := s.client.Get(strings.TrimSuffix(s.url, "/v1") + "/metrics")
	if err != nil {
		return footprint{}, err
	}
	defer response.Body.Close()
	metrics, metricsErr := io.ReadAll(response.Body)
	status, statusErr := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.process.Process.Pid))
	err = errors.Join(metricsErr, statusErr)
	number := func(page []byte, name string) int {
		match := regexp.MustCompile(`(?m)^` + name + `\s+(\d+)`).FindSubmatch(page)
		if match == nil {
			err = errors.Join(err, fmt.Errorf("%s is missing", name))
			return 0
		}
		n, _ := strconv.Atoi(string(match[1])) // they are digits
		return n
	}
	f := footprint{
		number(metrics, "go_goroutines"), number(metrics, "infer_requests_in_flight"),
		number(metrics, "go_memstats_heap_alloc_bytes"), number(status, "VmRSS:") << 10,
	}
	return f, err
}

// terminate sends SIGTERM once a long stream has begun.
func (s *server) terminate() error {
	response, err := s.post("completions", `{"prompt": [18], "temperature": 0, "max_tokens": 500, "n": 16, "stream": true}`)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	stream := bufio.NewReader(response.Body)
	if _, err := stream.ReadString('\n'); err != nil {
		return err
	}
	if err := s.process.Process.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	signalled := time.Now()
	rest, err := io.ReadAll(stream)
	if err != nil || !strings.HasSuffix(string(rest), streamEnd) {
		return errors.Join(errors.New("SIGTERM cut a stream short"), err)
	}
	log.Printf("a stream went on for %v and %d events after SIGTERM", time.Since(signalled).Round(time.Millisecond), strings.Count(string(rest), "data: "))
	return s.process.Wait()
}
