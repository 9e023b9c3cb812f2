//go:build linux

package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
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

func startServer(arguments ...string) (*server, error) {
	process := exec.Command(*program, append([]string{"serve", "--host", "127.0.0.1", "--port", "0", "--json", "--threads", "1"}, arguments...)...)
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
	s := &server{process: process, client: &http.Client{Timeout: *patience + 5*time.Minute, Transport: transport}}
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
	metrics, readErr := io.ReadAll(response.Body)
	goroutines, goroutinesErr := numberAfter(metrics, "go_goroutines")
	inFlight, inFlightErr := numberAfter(metrics, "infer_requests_in_flight")
	heap, heapErr := numberAfter(metrics, "go_memstats_heap_alloc_bytes")
	resident, residentErr := s.status("VmRSS")
	return footprint{goroutines, inFlight, heap, resident}, errors.Join(readErr, goroutinesErr, inFlightErr, heapErr, residentErr)
}

// terminate sends SIGTERM once a long stream has begun.
func (s *server) terminate() error {
	response, err := s.post(context.Background(), "completions", `{"prompt": [18], "temperature": 0, "max_tokens": 500, "n": 16, "stream": true}`)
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
