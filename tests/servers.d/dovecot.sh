# Dovecot: IMAP over TLS on PORT, and with STARTTLS on PORT+1. The user's Maildir is DATA/dovecot/mail.
port=12993

fetch() { debian dovecot-imapd; }

prepare() {
    install -d -o nobody mail mail/{new,cur,tmp}
    echo "$user:{PLAIN}$password" >users
    cat >dovecot.conf <<END
base_dir = $dir/run
state_dir = $dir/state
log_path = /dev/stderr
protocols = imap
listen = 127.0.0.1
ssl_cert = <$dir/server.pem
ssl_key = <$dir/server.key
mail_location = maildir:$dir/mail
auth_failure_delay = 0
passdb {
  driver = passwd-file
  args = $dir/users
}
userdb {
  driver = static
  args = uid=nobody gid=nogroup home=$dir/mail
}
service anvil {
  unix_listener anvil-auth-penalty {
    mode = 0
  }
}
service imap-login {
  inet_listener imaps {
    port = $port
  }
  inet_listener imap {
    port = $((port + 1))
  }
}
END
}

serve() {
    rm -f run/master.pid mail/dovecot-uidlist.lock
    exec dovecot -F -c dovecot.conf
}

answers() { listens "$port"; }
