# Undoes the fix of Linux 6.18 and 6.12.55 for records of mappings on overlayfs. They then give the layer's path, device
# and inode, as on Ubuntu 24.04.
/^static void perf_event_mmap_event(/,/^}/ {
	s/d_path(file_user_path(file),/d_path(\&file->f_path,/
	s/file_user_inode(vma->vm_file)/file_inode(vma->vm_file)/
}
