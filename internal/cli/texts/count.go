package texts

import (
	"bytes"
	"io"
	"os"
)

// LastLine is about the Line that a file's last text will have, or 0 where only parsing would tell, or the file is a
// pipe. It leaves the file's position where it is.
func (r Reader) LastLine(file *os.File, path string) (lines int) {
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() || r.formatFor(path) == "json" {
		return 0
	}
	content := r.Encoding.normalized(io.NewSectionReader(file, 0, info.Size()))
	buffer, last := make([]byte, 64<<10), byte('\n')
	for err == nil {
		var n int
		n, err = content.Read(buffer)
		if n > 0 {
			lines += bytes.Count(buffer[:n], []byte("\n"))
			last = buffer[n-1]
		}
	}
	if last != '\n' {
		lines++
	}
	return lines
}
