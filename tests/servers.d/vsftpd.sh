# vsftpd, which demands explicit TLS and that data connections resume its session. The user's home is DATA/vsftpd/home.
port=12021

fetch() { debian vsftpd; }

prepare() {
    install -d -o 4242 home
    cat >vsftpd.conf <<END
listen=YES
listen_address=127.0.0.1
listen_port=$port
anonymous_enable=NO
local_enable=YES
write_enable=YES
local_umask=022
delay_failed_login=0
pam_service_name=vsftpd
secure_chroot_dir=/run/vsftpd/empty
seccomp_sandbox=NO
isolate=NO
isolate_network=NO
ssl_enable=YES
ssl_ciphers=HIGH
rsa_cert_file=$dir/server.pem
rsa_private_key_file=$dir/server.key
END
}

serve() {
    mkdir -p /run/vsftpd/empty
    with_user /usr/sbin/vsftpd "$dir/vsftpd.conf"
}

answers() { listens "$port"; }
