# OpenSSH, for SFTP only. The user's home is DATA/openssh/home, its key is `user`, and the host's are `host-*`.
port=12022

fetch() { debian openssh-server; }

prepare() {
    install -d -o 4242 home
    for type in ed25519 ecdsa; do ssh-keygen -q -t $type -N '' -f host-$type; done
    ssh-keygen -q -t ed25519 -N "$password" -a 1 -f user
    cat >sshd_config <<END
ListenAddress 127.0.0.1:$port
HostKey $dir/host-ed25519
HostKey $dir/host-ecdsa
AuthorizedKeysFile $dir/user.pub
PidFile none
StrictModes no
UsePAM no
DisableForwarding yes
Subsystem sftp internal-sftp
ForceCommand internal-sftp
END
}

serve() {
    mkdir -p /run/sshd
    with_user /usr/sbin/sshd -D -e -f "$dir/sshd_config"
}

answers() { listens "$port"; }
