# vsftpd: explicit TLS on PORT, implicit TLS on PORT+1, and on PORT+2 no TLS and no SIZE. Data connections must resume the
# TLS session. The user's home is DATA/vsftpd/home.
port=12021

fetch() { debian vsftpd; }

prepare() {
    install -d -o 4242 home
    cat >vsftpd.conf <<END
listen=YES
listen_address=127.0.0.1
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
    local run="/usr/sbin/vsftpd $dir/vsftpd.conf -olisten_port"
    with_user sh -c "$run=$((port + 1)) -oimplicit_ssl=YES & $run=$((port + 2)) -ossl_enable=NO -ocmds_denied=SIZE & exec $run=$port"
}

answers() { listens "$port" && listens $((port + 1)) && listens $((port + 2)); }
